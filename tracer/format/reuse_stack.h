// Exact reuse distances: the distinct lines touched since the last touch of the same line.
//
// The latest few lines are a list, where most references end. A line that falls off it takes the
// next time, which a shadow table holds. When the line is touched again, that time becomes a hole.
// Its depth is then the times since, less the holes among them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "tracer/format/holes.h"

namespace foretrace {

inline constexpr uint64_t kFirstTouch = std::numeric_limits<uint64_t>::max();

// The shadow table has pages of 2^kPageBits lines: small ones for a sparse sample.
template <unsigned kPageBits = 6>
class ReuseStack {
 public:
  static constexpr size_t kBatch = 512;

  ReuseStack() { latest_.fill(kFirstTouch); }

  [[gnu::always_inline]] uint64_t touch(uint64_t line) {
    uint64_t fallen = line;
    if (const uint32_t depth = promote(latest_, fallen); depth < kLatest) return depth;
    if (now_ + 1 >= capacity_) compact();
    const uint64_t distance = enter(line, now_);
    if (fallen != kFirstTouch) last_time(fallen) = ++now_;
    return distance;
  }

  // The same for at most kBatch lines. The list then stays in registers, and where references are
  // scattered, their cache misses overlap.
  [[gnu::always_inline]] void touch_all(std::span<const uint64_t> lines, uint64_t* distances) {
    for (; !lines.empty() && latest_.back() == kFirstTouch; lines = lines.subspan(1)) {
      *distances++ = touch(lines.front());
    }
    std::array<Far, kBatch> all;
    Far* end = all.data();
    List latest = latest_;
    for (size_t nth = 0; nth < lines.size(); ++nth) {
      uint64_t line = lines[nth];
      distances[nth] = promote(latest, line);
      if (distances[nth] == kLatest) *end++ = {nth, line};
    }
    latest_ = latest;

    const std::span<const Far> fars(all.data(), end);
    const bool is_scattered = holes_.take_jumps() > kBatch / 4 && lines_ > kCachedLines;
    if (now_ + kBatch >= capacity_) compact();
    if (is_scattered) {
      for (const Far& far : fars) __builtin_prefetch(&last_time(lines[far.nth]));
      for (const Far& far : fars) holes_.prefetch(last_time(lines[far.nth]));
    }
    uint32_t now = now_;
    for (const Far& far : fars) {
      distances[far.nth] = enter(lines[far.nth], now);
      last_time(far.fallen) = ++now;
    }
    now_ = now;
  }

  [[nodiscard]] size_t pages() const { return pages_.size(); }

  // In no order.
  template <class Visit>
  void each_line(const Visit& visit) const {
    each_timed([&](uint32_t /*time*/, uint64_t line) { visit(line); });
  }

  // From the one touched longest ago to the latest.
  [[nodiscard]] std::vector<uint64_t> lines_in_order() const {
    std::vector<uint64_t> by_time(now_ + kLatest + 1, kFirstTouch);
    each_timed([&](uint32_t time, uint64_t line) { by_time[time] = line; });
    std::erase(by_time, kFirstTouch);
    return by_time;
  }

  // Forgets the other lines, as if they had never been touched.
  template <class Keep>
  void keep_only(const Keep& keep) {
    const std::vector<uint64_t> lines = lines_in_order();
    *this = {};
    for (const uint64_t line : lines) {
      if (keep(line)) touch(line);
    }
  }

 private:
  static constexpr uint32_t kLatest = 8;
  static constexpr uint32_t kSmallestCapacity = 1 << 14;
  // The tables for so many stay in the nearest caches.
  static constexpr uint64_t kCachedLines = 1 << 15;
  static constexpr size_t kRecentPages = 1 << (8 + kPageBits);

  using Page = std::array<uint32_t, 1 << kPageBits>;
  using List = std::array<uint64_t, kLatest>;
  // A reference that goes beyond the list.
  struct Far {
    size_t nth;
    uint64_t fallen;
  };
  struct RecentPage {
    uint64_t number = kFirstTouch;
    Page* page = nullptr;
  };

  template <class Visit>
  void each_timed(const Visit& visit) const {
    for (const auto& [number, page] : pages_) {
      for (uint64_t nth = 0; nth < page.size(); ++nth) {
        if (page[nth] != 0) visit(page[nth], number << kPageBits | nth);
      }
    }
    for (uint32_t depth = 0; depth < kLatest; ++depth) {
      if (latest_[depth] != kFirstTouch) visit(now_ + kLatest - depth, latest_[depth]);
    }
  }

  // Puts the line first, and returns its depth. If that is kLatest, `line` is now the one that
  // fell.
  [[gnu::always_inline]] static uint32_t promote(List& latest, uint64_t& line) {
    const uint64_t wanted = line;
#pragma GCC unroll 8
    for (uint32_t depth = 0; depth < kLatest; ++depth) {
      std::swap(latest[depth], line);
      if (line == wanted) return depth;
    }
    return kLatest;
  }

  // The distance of a line that has entered the list.
  [[gnu::always_inline]] uint64_t enter(uint64_t line, uint32_t now) {
    const uint32_t last = std::exchange(last_time(line), 0);
    if (last != 0) [[likely]] {
      return kLatest + now - last - holes_.add(last);
    }
    ++lines_;
    return kFirstTouch;
  }

  [[gnu::noinline, gnu::cold]] Page* find_page(uint64_t number) { return &pages_[number]; }

  [[gnu::always_inline]] uint32_t& last_time(uint64_t line) {
    const uint64_t number = line >> kPageBits;
    RecentPage& recent = recent_[(number ^ number >> 14) % kRecentPages];
    if (recent.number != number) [[unlikely]] {
      recent = {number, find_page(number)};
    }
    return (*recent.page)[line % (1 << kPageBits)];
  }

  // Renumbers the lines without holes, once the times are used up.
  [[gnu::noinline]] void compact() {
    if (lines_ >= 1 << 30) {
      fail("a thread touched more than 2^30 distinct lines, which is the limit");
    }
    now_ -= holes_.count_before([&](const auto& before) {
      for (auto& [number, page] : pages_) {
        for (uint32_t& time : page) time -= before(time);
      }
    });
    // Enough times that the next pass over the shadow table costs little for each reference.
    const uint64_t wanted = std::max<uint64_t>(4 * lines_, pages_.size() << kPageBits);
    capacity_ = static_cast<uint32_t>(
        std::bit_ceil(std::clamp<uint64_t>(wanted, kSmallestCapacity, uint64_t{1} << 31)));
    holes_ = Holes(capacity_);
  }

  List latest_{};
  // Time 0 means that a line is in the list, or was never touched.
  uint32_t now_ = 0;
  uint32_t capacity_ = kSmallestCapacity;
  uint64_t lines_ = 0;
  Holes holes_{kSmallestCapacity};
  std::unordered_map<uint64_t, Page> pages_;
  std::vector<RecentPage> recent_ = std::vector<RecentPage>(kRecentPages);
};

}  // namespace foretrace
