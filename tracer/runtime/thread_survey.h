// What the other threads of the process have done, from one look at them to the next.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <map>

namespace foretrace::runtime {

class ThreadSurvey {
 public:
  struct Findings {
    // Of all of them. 0 if it is too little to be more than an MPI's housekeeping.
    uint64_t cpu_ns = 0;
    // Of those that worked and are still there.
    uint32_t threads = 0;
    uint64_t most_cpu_ns = 0;
    uint64_t most_wait_ns = 0;
    // Threads that have ended leave only their CPU time behind.
    bool some_ended = false;
    bool were_preempted = false;
  };

  // `passed_ns` is the time since the last look.
  Findings look(uint64_t passed_ns);
  // The CPU time of the last look.
  [[nodiscard]] uint64_t cost_ns() const { return cost_ns_; }
  // The least time between looks, so that they take a hundredth of the run at most.
  [[nodiscard]] uint64_t period_ns() const { return std::max(100 * cost_ns_, kShortestPeriodNs); }

 private:
  struct Totals {
    uint64_t cpu_ns = 0;
    uint64_t wait_ns = 0;
  };
  static constexpr uint64_t kShortestPeriodNs = 1'000'000;

  // Returns the CPU time of all that are still there.
  uint64_t look_at_each(Findings& found);

  std::map<pid_t, Totals> threads_;
  uint64_t cpu_ns_ = 0;
  int64_t preemptions_ = 0;
  bool were_working_ = false;
  uint64_t cost_ns_ = 0;
};

}  // namespace foretrace::runtime
