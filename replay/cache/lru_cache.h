// A set-associative cache with least-recently-used replacement, indexed by virtual address.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "replay/cache/lines.h"
#include "replay/sources/memory_reader.h"

namespace foretrace {

class LruCache : public MemoryVisitor {
 public:
  LruCache(uint64_t lines, uint64_t ways, uint64_t line_bytes)
      : sets_(lines / ways), ways_(ways), line_bits_(std::countr_zero(line_bytes)), tags_(lines) {}

  void access(uint32_t /*block*/, uint64_t address, uint64_t bytes) {
    each_line(address, bytes, line_bits_, [&](uint64_t line) { touch(line); });
  }
  [[nodiscard]] uint64_t misses() const { return misses_; }

 private:
  // A set has its most recent line first. A tag is the line plus one, so 0 is an empty way.
  void touch(uint64_t line) {
    const std::span set = std::span(tags_).subspan(line % sets_ * ways_, ways_);
    uint64_t carried = line + 1;
    for (uint64_t& tag : set) {
      std::swap(tag, carried);
      if (carried == line + 1) return;
      if (carried == 0) break;
    }
    ++misses_;
  }

  uint64_t sets_;
  uint64_t ways_;
  unsigned line_bits_;
  std::vector<uint64_t> tags_;
  uint64_t misses_ = 0;
};

// Each thread has a cache of its own.
inline uint64_t simulate_misses(const std::vector<std::string>& traces, uint64_t lines,
                                uint64_t ways, uint64_t line_bytes) {
  uint64_t misses = 0;
  for (const std::string& path : traces) {
    LruCache cache(lines, ways, line_bytes);
    MemoryReader(path).read(cache);
    misses += cache.misses();
  }
  return misses;
}

}  // namespace foretrace
