// Reuse distances in bins: one for each distance below 64, then 32 for each doubling. Every cache
// whose number of lines has at most six significant bits ends exactly on a bin's edge.
#pragma once

#include <bit>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "replay/cache/reuse_stack.h"

namespace foretrace {

inline constexpr unsigned kBinBits = 5;
inline constexpr uint32_t kFirstTouchBin = 0;
inline constexpr uint32_t kBins = 1 + ((32 - kBinBits + 1) << kBinBits);

inline uint32_t bin_of(uint64_t distance) {
  if (distance == kFirstTouch) return kFirstTouchBin;
  const unsigned shift = std::bit_width(distance | 1 << kBinBits) - (kBinBits + 1);
  return static_cast<uint32_t>(1 + (shift << kBinBits) + (distance >> shift));
}

// The smallest distance in a bin other than kFirstTouchBin.
inline uint64_t bin_start(uint32_t bin) {
  const uint32_t shift = bin <= 2 << kBinBits ? 0 : ((bin - 1) >> kBinBits) - 1;
  return uint64_t{bin - 1 - (shift << kBinBits)} << shift;
}

inline uint64_t bin_middle(uint32_t bin) { return (bin_start(bin) + bin_start(bin + 1) - 1) / 2; }

// How often something occurred: a bin's references, or a block's executions.
struct Count {
  uint32_t key = 0;
  uint64_t count = 0;

  static auto fields(auto& self) { return std::tie(self.key, self.count); }
};

// Counts small keys at array speed, and hands over those that occurred.
class Counter {
 public:
  void reserve_keys(size_t keys) { counts_.resize(keys); }
  void add(uint32_t key) {
    if (counts_[key]++ == 0) seen_.push_back(key);
  }
  std::vector<Count> take() {
    std::vector<Count> counts;
    counts.reserve(seen_.size());
    for (const uint32_t key : seen_) counts.push_back({key, std::exchange(counts_[key], 0)});
    seen_.clear();
    return counts;
  }

 private:
  std::vector<uint64_t> counts_;
  std::vector<uint32_t> seen_;
};

}  // namespace foretrace
