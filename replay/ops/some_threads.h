// A reader that has only some of another reader's threads, and numbers them from 0.
#pragma once

#include <vector>

#include "replay/ops/op_reader.h"

namespace foretrace {

class SomeThreads final : public OpReader {
 public:
  SomeThreads(OpReader& all, const auto& has_rank) : all_(all) {
    for (uint32_t number = 0; const Thread& thread : all.threads()) {
      if (has_rank(thread.rank)) {
        threads_.push_back(thread);
        numbers_.push_back(number);
      }
      ++number;
    }
  }

  // Returns the numbers that the threads have in the other reader.
  [[nodiscard]] std::span<const uint32_t> numbers() const { return numbers_; }

  [[nodiscard]] Rank ranks() const override { return all_.ranks(); }
  [[nodiscard]] std::span<const Thread> threads() const override { return threads_; }
  [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const override {
    return all_.members(communicator);
  }
  [[nodiscard]] uint32_t first_side(uint32_t communicator) const override {
    return all_.first_side(communicator);
  }
  [[nodiscard]] const CallName& call(uint32_t call) const override { return all_.call(call); }
  bool next(uint32_t thread, Op& op) override { return all_.next(numbers_[thread], op); }
  [[nodiscard]] Position position(uint32_t thread) const override {
    return all_.position(numbers_[thread]);
  }

 private:
  OpReader& all_;
  std::vector<Thread> threads_;
  std::vector<uint32_t> numbers_;
};

}  // namespace foretrace
