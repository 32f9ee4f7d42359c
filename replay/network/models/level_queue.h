// Hands out links in the order of their fair rates ("levels"), which only rise while they wait.
//
// A stale entry is thus updated when it comes up. Most links of a large set never become full, or
// rise several times first, so these wait in bands of 1/16 octave, and only one band is a heap.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "replay/support/append.h"
#include "replay/support/small_vector.h"

namespace foretrace {

// Compares two pairs like operator>, but without a branch that could be mispredicted.
inline constexpr auto kIsHigher = [](const auto& one, const auto& other) {
  return int{one.first > other.first} + int{one.first >= other.first} +
             int{one.second > other.second} >
         1;
};

// The state of a link in progressive filling.
struct Room {
  double spare = 0;
  uint32_t rising = 0;  // total weight of the flows whose rate is not yet fixed

  [[nodiscard]] double level() const { return spare / rising; }
};

class LevelQueue {
 public:
  void add(const Room& room, uint32_t link) { append(heap_, room.level(), link); }

  // Calls `fill(link, level)` for the added links that have rising flows, until it returns false.
  void take_added(const std::vector<Room>& rooms, const auto& fill) {
    take_heap(rooms, fill, [](double, uint32_t) { return false; });
    heap_.clear();
  }

  // Does the same for all links. Links whose levels differ by rounding may come in another order.
  void take_all(const std::vector<Room>& rooms, const auto& fill) {
    uint64_t lowest = std::numeric_limits<uint64_t>::max();
    for (const Room& room : rooms) {
      if (room.rising > 0) lowest = std::min(lowest, band_of(room.level()));
    }
    size_t band = 0;
    const auto defers = [&](double level, uint32_t link) {
      const uint64_t own = std::min(std::max(band_of(level), lowest) - lowest, kBands - 1);
      if (own > band) bands_[own].push_back(link);
      return own > band;
    };
    const auto sort_in = [&](uint32_t link) {
      if (rooms[link].rising > 0 && !defers(rooms[link].level(), link)) add(rooms[link], link);
    };
    for (uint32_t link = 0; link < rooms.size(); ++link) sort_in(link);
    while (take_heap(rooms, fill, defers) && ++band < kBands) {
      for (const uint32_t link : bands_[band]) sort_in(link);
    }
    for (auto& each : bands_) each.clear();
    heap_.clear();
  }

 private:
  static constexpr uint64_t kBands = 256;

  // Positive doubles have the order of their bits.
  static uint64_t band_of(double level) {
    return std::bit_cast<uint64_t>(std::max(0.0, level)) >> 48;
  }

  // Returns false once `fill` does. `defers(level, link)` may take a link that has risen.
  bool take_heap(const std::vector<Room>& rooms, const auto& fill, const auto& defers) {
    std::ranges::make_heap(heap_, kIsHigher);
    while (!heap_.empty()) {
      std::ranges::pop_heap(heap_, kIsHigher);
      const auto [queued_level, link] = heap_.back();
      heap_.pop_back();
      if (rooms[link].rising == 0) continue;
      if (const double level = rooms[link].level(); level <= queued_level) {
        if (!fill(link, level)) return false;
      } else if (!defers(level, link)) {
        append(heap_, level, link);
        std::ranges::push_heap(heap_, kIsHigher);
      }
    }
    return true;
  }

  std::vector<std::pair<double, uint32_t>> heap_;
  std::array<SmallVector<uint32_t, 1>, kBands> bands_;
};

}  // namespace foretrace
