// Finds the floating-point steps that a loop's next iteration has to wait for, such as the
// additions of a sum. A chain that passes through memory is not seen.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "replay/memory/program.h"

namespace foretrace {

// Returns whether the result of `body[first]` reaches its own operands after one iteration.
inline bool feeds_itself(std::span<const hooks::Step* const> body, size_t first) {
  std::set<uint32_t> reached{body[first]->result};
  const auto waits = [&](const hooks::Step& step) {
    return std::ranges::any_of(step.operands, [&](uint32_t slot) {
      return slot != hooks::kNoSlot && reached.contains(slot);
    });
  };
  for (size_t nth = 1; nth < body.size() && !reached.empty(); ++nth) {
    const hooks::Step& step = *body[(first + nth) % body.size()];
    if (waits(step)) {
      reached.insert(step.result);
    } else {
      reached.erase(step.result);
    }
  }
  return waits(*body[first]);
}

// Marks the steps on such chains among `blocks`, which are the blocks of one loop in order.
inline void mark_chains(const Program& program, std::span<const uint32_t> blocks,
                        std::vector<bool>& is_chained) {
  // No chain bounds a body that is this long.
  constexpr size_t kMostSteps = 1000;
  std::vector<const hooks::Step*> body;
  std::vector<size_t> numbers;
  for (const uint32_t nth : blocks) {
    const Program::Block& block = program.blocks()[nth];
    size_t number = block.first_step;
    for (const hooks::Step& step : program.steps(block)) {
      body.push_back(&step);
      numbers.push_back(number++);
    }
  }
  for (size_t nth = 0; nth < body.size() && body.size() <= kMostSteps; ++nth) {
    const hooks::Kind kind = body[nth]->kind;
    if (kind >= hooks::Kind::kFloatAdd && kind <= hooks::Kind::kSqrt && feeds_itself(body, nth))
      is_chained[numbers[nth]] = true;
  }
}

}  // namespace foretrace
