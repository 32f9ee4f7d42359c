// Follows the sets of the first cache that the latest misses fill. Misses that are under way at the
// same time compete for a set if they outnumber its ways, as at a stride of a power of two.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "replay/memory/hierarchy.h"

namespace foretrace {

class FilledSets {
 public:
  // A core's buffers for loads and for stores have 42 to 136 entries each.
  static constexpr size_t kLatest = 64;

  explicit FilledSets(const CacheShape& cache) : ways_(cache.ways), misses_(cache.sets() + 1) {
    misses_[0] = kLatest;
  }

  // Adds a miss. Returns the share of the latest misses that are in its set, or 0 if they fit.
  double contest(uint64_t line) {
    const uint64_t sets = misses_.size() - 1;
    uint64_t& set = latest_[next_++ % kLatest];
    --misses_[set];
    set = line % sets + 1;
    return ++misses_[set] > ways_ && sets > 1 ? 1.0 * misses_[set] / kLatest : 0;
  }

 private:
  uint64_t ways_;
  // The sets are counted from 1.
  std::vector<uint8_t> misses_;
  std::array<uint64_t, kLatest> latest_{};
  size_t next_ = 0;
};

}  // namespace foretrace
