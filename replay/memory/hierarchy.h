// Set-associative caches with least-recently-used replacement, write-allocate and write-back.
//
// A level sees what missed in the one before, and keeps a copy. It does not evict lines from the
// levels before it. A write-back marks the next level's copy, or goes on if there is none.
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

namespace foretrace {

struct CacheShape {
  uint64_t lines = 0;
  uint64_t ways = 0;
  // If not 0, pages of this many lines lie at random physical addresses, which choose the sets.
  uint64_t page_lines = 0;

  [[nodiscard]] uint64_t sets() const { return lines / ways; }
  [[nodiscard]] bool is_scattered() const { return page_lines != 0 && sets() > page_lines; }
  // What each of `sharers` threads gets that run in step.
  [[nodiscard]] CacheShape share(uint64_t sharers) const {
    const uint64_t left = std::max<uint64_t>(lines / sharers, 1);
    const uint64_t kept = std::min(ways, left);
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

  // The levels that it missed in.
  [[gnu::always_inline]] size_t touch(uint64_t line, bool stores) {
    const uint64_t tag = (line + 1) << 1;
    uint64_t dirt = stores ? 1 : 0;
    size_t missed = 0;
    for (; missed < levels_.size(); ++missed, dirt = 0) {
      if (levels_[missed].wide) [[unlikely]] {
        if (touch_wide(missed, line, dirt)) return missed;
        continue;
      }
      const std::span<uint64_t> set = levels_[missed].set_of(line);
      uint64_t carried = tag | dirt;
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

  // For each level, with the lines that are dirty now. This ends the simulation.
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

  // A way is (line + 1) << 1 | dirty, so 0 is empty. A narrow set has its most recent line first.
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
    // The ways that may hold the line.
    std::span<uint64_t> candidates(uint64_t line) {
      if (!wide) return set_of(line);
      const std::optional<uint64_t> place = wide->find(line);
      return {ways.data() + place.value_or(0), place ? 1U : 0U};
    }
  };

  static uint64_t line_of(uint64_t way) { return (way >> 1) - 1; }

  // Whether it hit.
  [[gnu::noinline]] bool touch_wide(size_t nth, uint64_t line, uint64_t dirt) {
    Level& level = levels_[nth];
    if (!level.wide) return false;
    WideSets& order = *level.wide;
    const uint64_t set = level.index_of(line);
    const std::optional<uint64_t> held = order.find(line);
    const uint64_t place = held.value_or(order.oldest(set));
    order.make_newest(set, place);
    if (held) {
      level.ways[place] |= dirt;
      return true;
    }
    const uint64_t evicted = std::exchange(level.ways[place], (line + 1) << 1 | dirt);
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
