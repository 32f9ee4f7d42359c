// A set of times, the holes, that says how many of them come after a given time.
//
// It is a bitmap under a tree of counters, with one step for each level. A regular loop asks about
// neighbouring times, so the tree is left alone for as long as they are in one word of the bitmap.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace foretrace {

class Holes {
 public:
  // The times are below `capacity`, a power of two.
  explicit Holes(uint32_t capacity)
      : words_(capacity / 64), tree_(2 * words_.size() / kFan + kFan) {}

  // Adds a time, and returns the holes after it.
  [[gnu::always_inline]] uint32_t add(uint32_t time) {
    if (time / 64 != open_.index) open(time / 64);
    const uint32_t holes = open_.holes_after + std::popcount(open_.bits >> time % 64);
    open_.bits |= uint64_t{1} << time % 64;
    return holes;
  }

  [[gnu::always_inline]] void prefetch(uint32_t time) const {
    __builtin_prefetch(&words_[time / 64]);
    __builtin_prefetch(&tree_[time / 64 / kFan]);
  }

  // How often a time was not in the word of the one before, since this was last asked.
  uint64_t take_jumps() { return std::exchange(jumps_, 0); }

  // Calls renumber(before), where before(time) counts the holes before it. Returns all holes.
  template <class Renumber>
  uint32_t count_before(const Renumber& renumber) {
    std::vector<uint32_t> before_word;
    before_word.reserve(words_.size());
    uint32_t sum = 0;
    words_[open_.index] = open_.bits;
    for (const uint64_t word : words_) {
      before_word.push_back(std::exchange(sum, sum + std::popcount(word)));
    }
    renumber([&](uint32_t time) -> uint32_t {
      const uint64_t earlier = (uint64_t{1} << time % 64) - 1;
      return before_word[time / 64] + std::popcount(words_[time / 64] & earlier);
    });
    return sum;
  }

 private:
  static constexpr uint32_t kFan = 16;

  // For each child, the holes in the children after it.
  using Counters = uint32_t __attribute__((vector_size(kFan * sizeof(uint32_t))));
  struct alignas(sizeof(Counters)) TreeNode {
    Counters later;
  };

  // Its new holes are in neither the bitmap nor the tree yet.
  struct OpenWord {
    uint64_t bits = 0;
    uint32_t index = 0;
    uint32_t holes_after = 0;
  };

  [[gnu::always_inline]] void open(uint32_t to) {
    ++jumps_;
    uint32_t from = std::exchange(open_.index, to);
    const uint32_t added = std::popcount(open_.bits ^ std::exchange(words_[from], open_.bits));
    open_.bits = words_[to];
    uint32_t after = 0;
    TreeNode* level = tree_.data();
    for (size_t children = words_.size(); children > 1; from /= kFan, to /= kFan) {
      level[from / kFan].later += kAllBefore[from % kFan].later & added;
      after += level[to / kFan].later[to % kFan];
      children = (children + kFan - 1) / kFan;
      level += children;
    }
    open_.holes_after = after;
  }

  // Made at compile time: the recorder can run before this library's constructors.
  static constexpr std::array<TreeNode, kFan> kAllBefore =
      []<uint32_t... kChild>(std::integer_sequence<uint32_t, kChild...>) {
        const auto mask = [](uint32_t child) { return TreeNode{{(kChild < child ? ~0U : 0U)...}}; };
        return std::array<TreeNode, kFan>{mask(kChild)...};
      }(std::make_integer_sequence<uint32_t, kFan>());

  std::vector<uint64_t> words_;
  // Level by level, from the one above the bitmap.
  std::vector<TreeNode> tree_;
  OpenWord open_;
  uint64_t jumps_ = 0;
};

}  // namespace foretrace
