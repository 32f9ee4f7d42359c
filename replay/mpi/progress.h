// Tracks when each thread is outside MPI, for libraries that make progress only inside MPI calls.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "replay/support/fifo.h"
#include "replay/support/pool.h"
#include "replay/support/units.h"

namespace foretrace {

class Progress {
 public:
  void add_thread(Rank rank, uint32_t thread) {
    if (rank >= first_threads_.size()) first_threads_.resize(rank + 1, kNone);
    first_threads_[rank] = std::min(first_threads_[rank], thread);
  }
  [[nodiscard]] uint32_t first_thread(Rank rank) const {
    return rank < first_threads_.size() ? first_threads_[rank] : kNone;
  }

  void computes(uint32_t thread, Time from, Time to) {
    if (from < to) absences_of(thread).push({from, to});
  }

  // Returns the first time from `time` on at which the thread is inside an MPI call. `time` must
  // not decrease from one query to the next, and the thread must have run until it blocked.
  Time next_in_call(uint32_t thread, Time time) {
    now_ = std::max(now_, time);
    const Fifo<Absence>& absences = absences_of(thread);
    return !absences.empty() && absences.front().first < time ? absences.front().second : time;
  }

 private:
  using Absence = std::pair<Time, Time>;

  Fifo<Absence>& absences_of(uint32_t thread) {
    if (thread >= absences_.size()) absences_.resize(thread + 1);
    Fifo<Absence>& absences = absences_[thread];
    while (!absences.empty() && absences.front().second <= now_) absences.pop();
    return absences;
  }

  std::vector<Fifo<Absence>> absences_;
  std::vector<uint32_t> first_threads_;
  Time now_{};
};

}  // namespace foretrace
