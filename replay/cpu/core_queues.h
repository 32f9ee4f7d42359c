// The buffers of an out-of-order core. Each entry holds the time at which it is free again.
#pragma once

#include <algorithm>
#include <vector>

namespace foretrace {

// A buffer that frees its entries in order. room() is the time when the next entry is free.
class InOrderQueue {
 public:
  explicit InOrderQueue(size_t entries) : times_(entries) {}
  [[nodiscard]] double room() const { return times_[next_]; }
  void push(double until) {
    times_[next_] = until;
    next_ = next_ + 1 == times_.size() ? 0 : next_ + 1;
  }

 private:
  std::vector<double> times_;
  size_t next_ = 0;
};

// Reservation stations, which free their entries in any order. room() is the time when the first
// entry is free. Without entries, there is always room.
//
// The times are kept sorted, in a window that moves through a longer array. A new time is nearly
// always among the latest, so sorting it in takes a few steps.
class Stations {
 public:
  explicit Stations(size_t entries) : entries_(entries), times_(entries + kMoves) {}
  [[nodiscard]] double room() const { return times_[first_]; }
  [[gnu::always_inline]] void push(double until) {
    if (entries_ == 0) return;
    if (first_ == kMoves) [[unlikely]] {
      std::copy(times_.begin() + kMoves, times_.end(), times_.begin());
      first_ = 0;
    }
    double* const first = &times_[++first_];
    double* place = first + entries_ - 1;
    for (; place != first && place[-1] > until; --place) *place = place[-1];
    *place = until;
  }

 private:
  static constexpr size_t kMoves = 512;

  size_t entries_;
  std::vector<double> times_;
  size_t first_ = 0;
};

}  // namespace foretrace
