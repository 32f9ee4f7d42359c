#include "replay/cache/reuse_stack.h"

#include <algorithm>

#include "base/error.h"

namespace foretrace {

const std::array<ReuseStack::TreeNode, ReuseStack::kFan> ReuseStack::kOneBefore = [] {
  std::array<TreeNode, kFan> steps{};
  for (uint32_t child = 0; child < kFan; ++child) {
    for (uint32_t before = 0; before < child; ++before) steps.at(child).later[before] = 1;
  }
  return steps;
}();

void ReuseStack::reset_holes(uint32_t capacity) {
  capacity_ = capacity;
  holes_.assign(capacity / 64, 0);
  levels_.clear();
  for (size_t children = holes_.size(); children > 1;) {
    children = (children + kFan - 1) / kFan;
    levels_.emplace_back(children);
  }
}

void ReuseStack::compact() {
  if (lines_ >= 1 << 30) fail("a thread touched more than 2^30 distinct lines, which is the limit");
  const auto holes = static_cast<uint32_t>(now_ - 1 - lines_);
  for (auto& [number, page] : pages_) {
    for (uint32_t& time : page) {
      if (time != 0) time -= holes - holes_after(time);
    }
  }
  now_ -= holes;
  // Enough times that the next pass over the shadow table costs little for each reference.
  const uint64_t wanted = std::max<uint64_t>(4 * lines_, pages_.size() << kPageBits);
  reset_holes(static_cast<uint32_t>(
      std::bit_ceil(std::clamp<uint64_t>(wanted, kSmallestCapacity, uint64_t{1} << 31))));
}

}  // namespace foretrace
