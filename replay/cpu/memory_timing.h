// Computes when the data of a memory access arrives at the core.
//
// Each access site misses as often as its miss ratios say. The core transfers one missed line at a
// time, at the bandwidth of the level that holds the line, and transfers it back if it is written.
// The line also uses the core's share of the bandwidth of each shared level that it passes.
//
// A line of a stream has no further cost, if the prefetcher is far enough ahead
// (prefetch_window.h), and has had the time to start. Lines at a constant stride arrive one per
// stride interval of their level. Any other line waits for its level's latency and for address
// translation, and only a limited number of such misses can be outstanding. Stores complete in
// order, so their costs add up.
//
// If the latest misses overfill a few sets of the first cache, they come one at a time. On Zen 3
// and Zen 5, the time for each falls with the square root of the number of sets. A store to such a
// line finds it evicted again, and holds up the misses behind it.
//
// While the core uses the share u of its part of a level's bandwidth, so do the others. The latency
// is then u³ of the way to `loaded_latency`, which is the shape of BSC's Mess curves for Rome,
// Sapphire Rapids and Grace.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "replay/cpu/filled_sets.h"
#include "replay/cpu/prefetch_window.h"
#include "replay/cpu/processor.h"
#include "replay/cpu/tracked_streams.h"
#include "replay/memory/misses.h"

namespace foretrace {

// Holds each site's misses in each cache and TLB, as shares of the site's references. The
// others are the shares in AccessPatterns.
struct SiteRatios {
  BySite caches;
  BySite tlbs;
  std::span<const double> streaming;
  std::span<const double> striding;
  std::span<const double> starting;
};

// draw() returns true for a given share of its calls, spaced as evenly as possible.
class Share {
 public:
  bool draw(double share) {
    owed_ += share;
    return owed_ >= 1 && (owed_ -= 1, true);
  }

 private:
  double owed_ = 0.5;
};

// The prefetcher runs this many cache lines ahead of the program.
inline constexpr double kPrefetchedLines = 32;

// A site's next miss is put off until it accesses a line that was not touched recently, unless the
// site has fallen this many misses behind its miss ratio.
inline constexpr double kMostOwed = 8;

inline constexpr uint64_t kRecentTouches = 256;

inline constexpr uint64_t kLongAccess = 4;

inline constexpr double kGoldenTurn = 0.6180339887498949;

inline double occupy(double& free, double from, double seconds) {
  return free = std::max(free, from) + seconds;
}

class MemoryTiming {
 public:
  struct Access {
    uint32_t site;
    bool stores;
    uint64_t address;
    uint64_t bytes;
    double dispatched;
    double started;             // the time at which the address is known
    bool is_streaming = false;  // a store that bypasses the caches
    bool is_copied = false;     // a load of memcpy
  };

  MemoryTiming(const Processor& processor, const SiteRatios& ratios, unsigned line_bits,
               uint64_t busy_cores)
      : processor_(processor),
        ratios_(ratios),
        line_bits_(line_bits),
        sites_(ratios.streaming.size()),
        tlb_misses_(ratios.streaming.size() * processor.tlbs.size()),
        filled_sets_(processor.levels[0].shape),
        window_(processor.prefetched_lines),
        tracked_(processor.prefetched_streams) {
    const auto line = static_cast<double>(uint64_t{1} << line_bits);
    for (const Level& level : std::span(processor.levels).subspan(1)) {
      const auto sharers = static_cast<double>(level.sharers(busy_cores));
      // A lone core uses the level's single-core bandwidth, which is known more accurately than a
      // share of the total. The total still applies if it is lower than the single-core bandwidth.
      const bool binds = sharers > 1 || level.shared_s_per_byte > level.read_s_per_byte;
      const double shared = binds ? level.shared_s_per_byte * sharers : 0;
      // A line cannot arrive faster than the inner cache levels pass it on.
      const double read =
          std::max(line * level.read_s_per_byte, links_.empty() ? 0 : links_.back().read_s);
      const double write = line * level.write_s_per_byte;
      const double copied = level.copy_s_per_byte > 0
                                ? std::max(line * level.copy_s_per_byte - read - write, 0.0)
                                : read;
      links_.push_back({read, copied, write, line * shared});
    }
  }

  // Returns the time from which the access proceeds as if it had hit in the first-level cache.
  double arrival(const Access& access) {
    const uint64_t first = access.address >> line_bits_;
    const uint64_t lines = lines_of(access.address, access.bytes);
    if (lines > kLongAccess) return sweep(access, lines);
    if (access.stores && opens_line(first)) {
      occupy(stores_free_, access.dispatched, processor_.line_interval_s);
    }
    Access translated = access;
    translated.started = translation(access);
    double arrival = access.stores ? stores_free_ : 0;
    for (uint64_t nth = 0; nth < lines; ++nth) {
      arrival = std::max(arrival, touch(translated, first + nth));
    }
    return arrival;
  }

  // Returns how many first-level cache accesses are needed: one for each line touched. A long
  // access counts as one, because it is timed as a stream.
  [[nodiscard]] double lines_of_short(uint64_t address, uint64_t bytes) const {
    const uint64_t lines = lines_of(address, bytes);
    return lines > kLongAccess ? 1 : static_cast<double>(lines);
  }

  struct ExtraWork {
    double fills = 0;        // lines that have entered the first cache
    double write_backs = 0;  // lines that have left it dirty
    double loads = 0;        // that were issued again after a TLB miss
  };
  // Returns what has happened since the last call.
  ExtraWork take_extra_work() { return std::exchange(extra_, {}); }

 private:
  struct Link {
    double read_s;
    double copied_s;  // what a copy takes beyond its stores
    double write_s;
    double shared_s;
    double shared_free = 0;
    // The time for which the core has lately used its share, as of `loaded_at`. It fades away.
    double load_s = 0;
    double loaded_at = 0;

    void use(double lines) { load_s += lines * shared_s; }
    double utilisation(double now) {
      constexpr double kMemoryS = 3e-6;
      if (now > loaded_at) load_s /= 1 + (now - std::exchange(loaded_at, now)) / kMemoryS;
      return std::min(load_s / kMemoryS, 1.0);
    }
  };
  struct Line {
    uint64_t number = 0;
    uint64_t touched = 0;
    double arrival = 0;
    // This is the number of levels that a write-back of the line passes. The first store to the
    // line pays for that write-back, and resets the number to 0.
    uint32_t clean_levels = 0;
    bool is_contested = false;  // until the first store to it
  };
  struct Page {
    uint64_t number = 0;
    unsigned loads = 0;
    unsigned repeated = 0;
    bool has_missed = false;
  };
  struct Site {
    double owed_misses = 0;
    double turn = 0;
    Share streams;
    Share strides;
    Share walks_at_a_stride;
  };

  [[nodiscard]] uint64_t lines_of(uint64_t address, uint64_t bytes) const {
    return ((address + bytes - 1) >> line_bits_) - (address >> line_bits_) + 1;
  }

  // Returns whether a store goes to none of the latest lines, in which stores can still merge.
  bool opens_line(uint64_t number) {
    uint64_t carried = number;
    for (uint64_t& line : stored_lines_) {
      if (std::swap(line, carried); carried == number) return false;
    }
    return true;
  }

  double touch(const Access& access, uint64_t number) {
    Site& site = sites_[access.site];
    const std::span<const double> shares = ratios_.caches[access.site];
    Line& line = lines_[number * 0x9E3779B97F4A7C15 >> 54];
    const bool is_known = line.number == number;
    if (!is_known) line = {number};
    const bool is_recent = is_known && touches_ - line.touched < kRecentTouches;
    line.touched = ++touches_;
    site.owed_misses += shares[0];
    if (site.owed_misses >= (is_recent ? kMostOwed : 0.5)) {
      site.owed_misses -= 1;
      site.turn += site.turn + kGoldenTurn < 1 ? kGoldenTurn : kGoldenTurn - 1;
      uint32_t level = 1;
      while (level < shares.size() && site.turn * shares[0] < shares[level]) ++level;
      line.arrival = fetch(access, level, line);
      line.clean_levels = level;
    }
    if (access.stores) {
      write_back(std::exchange(line.clean_levels, 0), 1);
      if (std::exchange(line.is_contested, false)) fetch_again(access);
      // A store is delayed only by its own miss, and then only by the queueing delay of that miss.
      if (is_recent) return access.started;
    }
    return std::max(access.started, line.arrival);
  }

  // Times a long access, such as a memcpy or memset, as a prefetched stream.
  double sweep(const Access& access, uint64_t lines) {
    const std::span<const double> shares = ratios_.caches[access.site];
    double arrival = access.started;
    for (size_t level = 1; level <= shares.size(); ++level) {
      const double served = shares[level - 1] - (level < shares.size() ? shares[level] : 0);
      if (access.stores) write_back(level, served * static_cast<double>(lines));
      const double read = access.stores ? processor_.levels[level].write_allocate : 1;
      arrival = std::max(arrival, transfer(access, level, served * static_cast<double>(lines),
                                           access.dispatched, read));
    }
    return arrival;
  }

  double fetch(const Access& access, size_t level, Line& line) {
    const Level& serving = processor_.levels[level];
    Site& site = sites_[access.site];
    const bool streams = site.streams.draw(ratios_.streaming[access.site]);
    const bool strides = !streams && serving.stride_interval_s > 0 &&
                         site.strides.draw(ratios_.striding[access.site]);
    const double pace = strides ? serving.stride_interval_s : links_[level - 1].read_s;
    const double asked = access.dispatched - (streams || strides ? kPrefetchedLines * pace : 0);
    const double read = access.is_streaming        ? 0
                        : access.stores && streams ? serving.write_allocate
                                                   : 1;
    double arrival = std::max(access.started, transfer(access, level, 1, asked, read));
    const double slowdown = queueing(level, access.dispatched);
    line.is_contested = false;
    if (streams) return std::max(arrival, prefetch(access, level, line.number, slowdown));
    arrival = std::max(arrival, occupy(misses_free_, asked,
                                       slowdown * (strides ? pace : serving.miss_interval_s)));
    if (const double share = filled_sets_.contest(line.number); share > 0) {
      line.is_contested = true;
      if (!access.stores) contested_load_ = touches_;
      arrival = std::max(arrival, occupy(conflicts_free_, asked,
                                         std::sqrt(4 * share) * processor_.conflict_interval_s));
    }
    if (access.stores)
      stores_free_ += std::max(serving.store_interval_s - processor_.line_interval_s, 0.0);
    // A store retires without waiting for its cache line.
    if (strides || access.stores) return arrival;
    return std::max(arrival,
                    access.started + slowdown * serving.latency_s - processor_.levels[0].latency_s);
  }

  // Returns when the prefetcher, or else the access itself, has fetched a line of a stream.
  double prefetch(const Access& access, size_t level, uint64_t line, double slowdown) {
    const Level& serving = processor_.levels[level];
    const double latency_s = slowdown * serving.latency_s;
    const double on_demand =
        access.stores ? 0 : access.started + latency_s - processor_.levels[0].latency_s;
    if (level > 1 && !tracked_.follow(line)) return on_demand;
    if (level < links_.size()) {
      window_.pass_cached(access.dispatched);
      return 0;
    }
    const double asked =
        access.stores ? window_.pass(access.dispatched) : window_.load(access.dispatched);
    return std::max(access.stores ? 0 : asked + latency_s, start_up(access, line));
  }

  // Spreads the slow starts of a site's streams over all their lines. Streams that lie megabytes
  // apart are of different arrays, and start side by side.
  double start_up(const Access& access, uint64_t line) {
    const double share = ratios_.starting[access.site];
    if (processor_.start_interval_s == 0 || share == 0) return 0;
    return occupy(starts_free_[(line >> 15) * 0x9E3779B97F4A7C15 >> 56], access.dispatched,
                  std::lerp(links_.back().read_s, processor_.start_interval_s, share));
  }

  // Stores alone have a cost of their own. Loads run further ahead, and leave
  // none of the stores' lines in the set, so each store then goes to the second cache.
  void fetch_again(const Access& store) {
    const bool follows_loads =
        contested_load_ > 0 && touches_ - contested_load_ < FilledSets::kLatest;
    const double seconds =
        follows_loads ? processor_.levels[1].latency_s : processor_.conflict_store_interval_s;
    stores_free_ = std::max(stores_free_, occupy(conflicts_free_, store.dispatched, seconds));
  }

  // Returns the factor on a level's latency at its present load.
  double queueing(size_t level, double now) {
    const Level& serving = processor_.levels[level];
    if (serving.loaded_latency_s <= serving.latency_s || serving.latency_s == 0) return 1;
    const double used = links_[level - 1].utilisation(now);
    return 1 + (serving.loaded_latency_s / serving.latency_s - 1) * used * used * used;
  }

  // Only the share `read` of the lines passes the shared levels. The others are wholly overwritten.
  double transfer(const Access& access, size_t level, double lines, double asked, double read) {
    const Link& own = links_[level - 1];
    extra_.fills += lines;
    double arrival =
        occupy(transfers_free_, asked, lines * (access.is_copied ? own.copied_s : own.read_s));
    for (Link& link : std::span(links_).first(level)) {
      link.use(read * lines);
      arrival = std::max(arrival, occupy(link.shared_free, asked, read * lines * link.shared_s));
    }
    return arrival;
  }

  void write_back(size_t level, double lines) {
    if (level == 0) return;
    extra_.write_backs += lines;
    transfers_free_ += lines * links_[level - 1].write_s;
    for (Link& link : std::span(links_).first(level)) {
      link.use(lines);
      link.shared_free += lines * link.shared_s;
    }
  }

  double translation(const Access& access) {
    const std::span<const double> shares = ratios_.tlbs[access.site];
    const double irregular = 1 - ratios_.streaming[access.site];
    double ready = access.started;
    if (shares.empty() || shares[0] * irregular == 0) return ready;
    bool misses = false;
    for (size_t nth = 0; nth < shares.size(); ++nth) {
      if (!tlb_misses_[access.site * shares.size() + nth].draw(shares[nth] * irregular)) continue;
      misses = true;
      const Tlb& tlb = processor_.tlbs[nth];
      const bool strides =
          sites_[access.site].walks_at_a_stride.draw(ratios_.striding[access.site]);
      const double at_a_stride = access.stores ? tlb.store_interval_s : tlb.stride_interval_s;
      const double interval = strides ? at_a_stride : tlb.miss.interval_s;
      // Only a page walk, after a miss in the last TLB, takes so long that all earlier stores
      // complete.
      if (access.stores && nth + 1 == shares.size()) stores_free_ += interval;
      ready =
          std::max(ready + tlb.miss.latency_s, occupy(walks_free_, access.dispatched, interval));
    }
    if (!access.stores) repeat_loads(access.address >> memory_trace::kPageBits, misses);
    return ready;
  }

  // The first few loads from a page are under way before its TLB entry is there, and are issued
  // again. The page's miss may be drawn for any one of them.
  void repeat_loads(uint64_t number, bool misses) {
    constexpr unsigned kUnderWay = 4;
    Page& page = pages_[number * 0x9E3779B97F4A7C15 >> 60];
    if (page.number != number || (misses && page.has_missed)) page = {number};
    page.loads = std::min(page.loads + 1, kUnderWay);
    page.has_missed |= misses;
    if (page.has_missed) extra_.loads += page.loads - std::exchange(page.repeated, page.loads);
  }

  const Processor& processor_;
  const SiteRatios& ratios_;
  unsigned line_bits_;
  // links_[n] carries the lines that missed in cache level n.
  std::vector<Link> links_;
  double transfers_free_ = 0;
  ExtraWork extra_;
  std::array<Page, 16> pages_{};
  double misses_free_ = 0;
  double walks_free_ = 0;
  std::array<double, 256> starts_free_{};
  double stores_free_ = 0;
  std::vector<uint64_t> stored_lines_ = std::vector<uint64_t>(processor_.store_lines);
  std::vector<Site> sites_;
  std::vector<Share> tlb_misses_;
  FilledSets filled_sets_;
  PrefetchWindow window_;
  TrackedStreams tracked_;
  double conflicts_free_ = 0;
  uint64_t contested_load_ = 0;  // the latest, in touches
  std::vector<Line> lines_ = std::vector<Line>(1 << 10);
  uint64_t touches_ = 0;
};

}  // namespace foretrace
