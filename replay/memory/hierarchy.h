// Simulates set-associative caches with LRU replacement, write-allocate and write-back.
//
// Each level receives the misses of the level before it, and keeps a copy of the line. An eviction
// never invalidates a line in an inner level. A write-back marks the next level's copy dirty, or
// passes through that level if it has no copy.
//
// Left out: prefetching, other replacement policies, hashed sets, and coherence between threads.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "replay/memory/wide_sets.h"
#include "replay/support/packing.h"

namespace foretrace {

struct CacheShape {
  uint64_t lines = 0;
  uint64_t ways = 0;
  // The lines in a page, if the cache is physically indexed: pages then lie at random physical
  // addresses. 0 means that the virtual address chooses the set.
  uint64_t page_lines = 0;
  FORETRACE_FIELDS(lines, ways, page_lines)

  [[nodiscard]] uint64_t sets() const { return lines / ways; }
  [[nodiscard]] bool is_scattered() const { return page_lines != 0 && sets() > page_lines; }
  // Returns a cache of up to so many lines. It keeps its ways, or stays fully associative.
  [[nodiscard]] CacheShape resized(uint64_t most) const {
    const uint64_t left = std::max<uint64_t>(most, 1);
    const uint64_t kept = ways == lines ? left : std::min(ways, left);
    return {left / kept * kept, kept, page_lines};
  }
};

class Hierarchy {
 public:
  explicit Hierarchy(std::span<const CacheShape> shapes) {
    for (const CacheShape& shape : shapes) {
      levels_.push_back({shape, shape.sets(), std::vector<uint64_t>(shape.lines), 0, {}});
      if (shape.ways > kMostSearched) levels_.back().wide.emplace(shape.sets(), shape.ways);
    }
  }

  // Accesses a cache line, and returns the number of levels in which the access missed.
  [[gnu::always_inline]] size_t touch(uint64_t line, bool stores) {
    const uint64_t tag = (line + 1) << 1;
    uint64_t dirty = stores ? 1 : 0;
    size_t missed = 0;
    for (; missed < levels_.size(); ++missed, dirty = 0) {
      if (levels_[missed].wide) [[unlikely]] {
        if (touch_wide(missed, line, dirty)) return missed;
        continue;
      }
      const std::span<uint64_t> set = levels_[missed].set_of(line);
      uint64_t carried = tag | dirty;
      for (uint64_t& way : set) {
        std::swap(way, carried);
        if ((carried ^ tag) <= 1) {
          set[0] |= carried & 1;
          return missed;
        }
        if (carried == 0) break;
      }
      if ((carried & 1) != 0) write_back(missed, carried);
    }
    return missed;
  }

  // Flushes all dirty lines, and returns each level's number of write-backs. No access may follow.
  std::vector<uint64_t> write_backs() {
    std::vector<uint64_t> counts;
    for (size_t level = 0; level < levels_.size(); ++level) {
      for (const uint64_t way : levels_[level].ways) {
        if ((way & 1) != 0) write_back(level, way);
      }
      counts.push_back(levels_[level].write_backs);
    }
    return counts;
  }

 private:
  static constexpr uint64_t kMostSearched = 64;

  // Each way stores (line + 1) << 1 | dirty, so 0 means empty. A set of up to kMostSearched ways
  // keeps its most recently used line first.
  struct Level {
    CacheShape shape;
    uint64_t sets;
    std::vector<uint64_t> ways;
    uint64_t write_backs;
    std::optional<WideSets> wide;

    [[nodiscard]] uint64_t index_of(uint64_t line) const {
      if (shape.page_lines != 0 && sets > shape.page_lines) {
        const int bits = std::countr_zero(shape.page_lines);
        uint64_t frame = (line >> bits) * 0xBF58476D1CE4E5B9;
        frame = ((frame ^ frame >> 31) * 0x94D049BB133111EB) >> 32;
        line = frame << bits | (line & (shape.page_lines - 1));
      }
      return std::has_single_bit(sets) ? line & (sets - 1) : line % sets;
    }
    std::span<uint64_t> set_of(uint64_t line) {
      return {ways.data() + index_of(line) * shape.ways, shape.ways};
    }
    // Returns the ways that may hold the cache line.
    std::span<uint64_t> candidates(uint64_t line) {
      if (!wide) return set_of(line);
      const std::optional<uint64_t> place = wide->find(line);
      return {ways.data() + place.value_or(0), place ? 1U : 0U};
    }
  };

  static uint64_t line_of(uint64_t way) { return (way >> 1) - 1; }

  // Accesses a line in level `nth`, whose sets are too wide to search. Returns true on a hit.
  [[gnu::noinline]] bool touch_wide(size_t nth, uint64_t line, uint64_t dirty) {
    Level& level = levels_[nth];
    if (!level.wide) return false;
    WideSets& order = *level.wide;
    const uint64_t set = level.index_of(line);
    const std::optional<uint64_t> held = order.find(line);
    const uint64_t place = held.value_or(order.oldest(set));
    order.make_newest(set, place);
    if (held) {
      level.ways[place] |= dirty;
      return true;
    }
    const uint64_t evicted = std::exchange(level.ways[place], (line + 1) << 1 | dirty);
    order.replace(line_of(evicted), line, place);
    if ((evicted & 1) != 0) write_back(nth, evicted);
    return false;
  }

  void write_back(size_t level, uint64_t dirty) {
    while (++levels_[level].write_backs, ++level < levels_.size()) {
      for (uint64_t& way : levels_[level].candidates(line_of(dirty))) {
        if ((way | 1) == dirty) {
          way = dirty;
          return;
        }
        if (way == 0) break;
      }
    }
  }

  std::vector<Level> levels_;
};

}  // namespace foretrace
