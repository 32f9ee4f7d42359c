// Holds a job's operations that were generated outside the C++ core. Each rank has one thread.
#pragma once

#include <utility>
#include <vector>

#include "replay/ops/op_file.h"

namespace foretrace {

class Listing final : public Ops {
 public:
  Listing(std::vector<CallName> calls, std::vector<std::vector<Rank>> communicators)
      : calls_(std::move(calls)), communicators_(std::move(communicators)) {}

  void add_rank(std::span<const Op> ops) {
    Packer packer;
    for (const Op& op : ops) pack(op, packer);
    const std::span<const uint8_t> bytes = packer.bytes();
    threads_.push_back({static_cast<Rank>(packed_.size())});
    packed_.emplace_back(bytes.begin(), bytes.end());
  }

  [[nodiscard]] const std::vector<CallName>& calls() const override { return calls_; }
  [[nodiscard]] std::unique_ptr<OpReader> read() const override {
    return std::make_unique<Reader>(*this);
  }

 private:
  class Reader final : public OpReader {
   public:
    explicit Reader(const Listing& all)
        : all_(all), cursors_(all.packed_.begin(), all.packed_.end()) {}

    [[nodiscard]] Rank ranks() const override { return cursors_.size(); }
    [[nodiscard]] std::span<const Thread> threads() const override { return all_.threads_; }
    [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const override {
      return all_.communicators_.at(communicator);
    }
    [[nodiscard]] uint32_t first_side(uint32_t /*communicator*/) const override { return 0; }
    [[nodiscard]] const CallName& call(uint32_t call) const override {
      return all_.calls_.at(call);
    }
    bool next(uint32_t thread, Op& op) override { return unpack(cursors_[thread], op, peers_); }
    [[nodiscard]] Position position(uint32_t thread) const override {
      return Position::of(cursors_[thread], all_.packed_[thread].size());
    }

   private:
    const Listing& all_;
    std::vector<Unpacker> cursors_;
    std::vector<PeerBytes> peers_;
  };

  std::vector<CallName> calls_;
  std::vector<std::vector<Rank>> communicators_;
  std::vector<Thread> threads_;
  std::vector<std::vector<uint8_t>> packed_;
};

}  // namespace foretrace
