// When an access's data arrives.
//
// Each site misses as often as its shares say. The core moves one missed line at a time, at the
// bandwidth of the level that has it, and moves it again when it is written. The line also takes
// its turn in the core's share of each shared level that it passes. A line of a stream costs
// nothing else, and one at a constant stride comes at its level's pace for those. Any other waits
// for its level's latency and for its page's translation, and only so many of those can be under
// way. Stores complete in order, so their costs add up.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "replay/cpu/processor.h"
#include "replay/memory/misses.h"

namespace foretrace {

// For each site, as shares of its references: the misses in each cache, and in each TLB.
struct Service {
  BySite caches;
  BySite tlbs;
  std::span<const double> streaming;
  std::span<const double> striding;
};

// Says yes to a given share of the questions, as evenly as it can.
class Share {
 public:
  bool draw(double share) {
    owed_ += share;
    return owed_ >= 1 && (owed_ -= 1, true);
  }

 private:
  double owed_ = 0.5;
};

class MemoryTiming {
 public:
  struct Access {
    uint32_t site;
    bool stores;
    uint64_t address;
    uint64_t bytes;
    double dispatched;
    double started;  // its address is known
  };

  MemoryTiming(const Processor& processor, const Service& service, unsigned line_bits,
               uint64_t busy_cores);

  // The time from which the access goes on as if it had hit the first cache.
  double arrival(const Access& access);
  // An access that crosses a line takes a turn at the first cache for each; a long one is a stream.
  [[nodiscard]] double lines_of_short(uint64_t address, uint64_t bytes) const;

 private:
  struct Link {
    double read_s;
    double write_s;
    double shared_s;
    double shared_free = 0;
  };
  struct Line {
    uint64_t number = 0;
    uint64_t touched = 0;
    double arrival = 0;
    // The levels that its write-back will pass, until it is written.
    uint32_t clean_levels = 0;
  };
  struct Site {
    double owed_misses = 0;
    double turn = 0;
    Share streams;
    Share strides;
    Share walks_at_a_stride;
  };

  [[nodiscard]] uint64_t lines_of(uint64_t address, uint64_t bytes) const;
  double touch(const Access& access, uint64_t number);
  double sweep(const Access& access, uint64_t lines);
  double fetch(const Access& access, size_t level);
  double transfer(size_t level, double lines, double asked);
  void write_back(size_t level, double lines);
  double translation(const Access& access);

  const Processor& processor_;
  const Service& service_;
  unsigned line_bits_;
  // links_[n] brings what missed in cache n.
  std::vector<Link> links_;
  double transfers_free_ = 0;
  double misses_free_ = 0;
  double walks_free_ = 0;
  double stores_free_ = 0;
  uint64_t stored_line_ = 0;
  std::vector<Site> sites_;
  std::vector<Share> tlb_misses_;
  std::vector<Line> lines_ = std::vector<Line>(1 << 10);
  uint64_t touches_ = 0;
};

}  // namespace foretrace
