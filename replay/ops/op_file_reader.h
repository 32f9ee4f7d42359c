// Reads an OpFile. It is in a header so that a replay's innermost loop can inline it.
#pragma once

#include "replay/ops/op_coding.h"
#include "replay/ops/op_file.h"

namespace foretrace {

class OpFileReader final : public OpReader {
 public:
  OpFileReader(const CachedFile& file, const OpFileIndex& index) : index_(index) {
    for (const Extent extent : index.extents) cursors_.push_back(file.section(extent));
  }

  [[nodiscard]] Rank ranks() const override { return index_.summary.ranks; }
  [[nodiscard]] std::span<const Thread> threads() const override { return index_.threads; }
  [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const override {
    return index_.groups[index_.communicators[communicator].group];
  }
  [[nodiscard]] uint32_t first_side(uint32_t communicator) const override {
    return index_.communicators[communicator].first_side;
  }
  [[nodiscard]] const CallName& call(uint32_t call) const override { return index_.calls[call]; }

  [[gnu::always_inline]] bool next(uint32_t thread, Op& op) override {
    return op_coding::unpack_next(cursors_[thread], op, peers_);
  }
  void expect(uint32_t thread) const override { cursors_[thread].prefetch_next(); }
  [[nodiscard]] Position position(uint32_t thread) const override {
    return Position::of(cursors_[thread], index_.extents[thread].bytes);
  }

 private:
  const OpFileIndex& index_;
  std::vector<Unpacker> cursors_;
  std::vector<PeerBytes> peers_;
};

}  // namespace foretrace
