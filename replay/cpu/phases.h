// Redistributes a run's compute intervals for what-if replays. MPI calls are grouped, for example
// by source line, and a phase is all the intervals that precede the calls of one group.
#pragma once

#include <cstdint>
#include <vector>

#include "replay/cpu/retime.h"

namespace foretrace {

class Phases {
 public:
  // Describes a phase's load imbalance. The means cover only the threads that have the phase.
  struct Spread {
    uint32_t threads = 0;
    double mean_s = 0;
    double most_s = 0;
    // This is the longest thread's interval minus the mean interval, summed over the phase's
    // visits.
    double excess_s = 0;
    Rank slowest = 0;
    double most_visits = 0;  // of any one thread
    // This is the group of MPI calls that precedes most of the slowest thread's time in the phase.
    uint32_t after = 0;
  };

  Phases(OpReader& reader, const std::vector<uint32_t>& group_of_call);

  // The whole run is `repeats` times as long as its operations.
  [[nodiscard]] std::vector<Spread> spreads(double repeats) const;
  // Returns intervals in which each visit of the phase takes its mean time over the threads.
  [[nodiscard]] Retiming balanced(uint32_t group) const;
  // Returns intervals in which the phase's work moves from before its MPI call to after the call.
  // Consecutive sends with little compute between them count as one call.
  [[nodiscard]] Retiming deferred(uint32_t group) const;
  // Returns intervals in which no thread computes longer in total than the mean thread. The less
  // loaded threads are assumed to do the removed work while they would otherwise wait.
  [[nodiscard]] Retiming levelled() const;

 private:
  struct VisitTimes {
    double sum_ps = 0;
    double most_ps = 0;
    double threads = 0;
  };
  // Returns the statistics over threads of each visit of each phase, indexed by group and visit.
  [[nodiscard]] std::vector<std::vector<VisitTimes>> visits() const;

  uint32_t group_count_ = 0;
  std::vector<Rank> ranks_;
  std::vector<std::vector<Time>> intervals_;
  std::vector<std::vector<Load>> loads_;
  std::vector<std::vector<uint32_t>> groups_;
  std::vector<std::vector<bool>> only_sends_;
};

}  // namespace foretrace
