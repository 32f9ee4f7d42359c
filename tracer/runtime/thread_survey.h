// Measures the CPU time and the waits for a core of the process's other threads, from one survey to
// the next.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <map>

namespace foretrace::runtime {

class ThreadSurvey {
 public:
  struct Activity {
    // The total CPU time of the other threads. It is 0 if it is so small that it may be only the
    // MPI library's background work.
    uint64_t cpu_ns = 0;
    // The number of other threads that worked and still exist, and the largest CPU time and wait
    // for a core among them.
    uint32_t threads = 0;
    uint64_t most_cpu_ns = 0;
    uint64_t most_wait_ns = 0;
    uint64_t wait_ns = 0;  // of all of them together
    // Whether some of the CPU time came from threads that have exited, whose waits are unknown.
    bool some_ended = false;
    bool were_preempted = false;
  };

  // Returns what the other threads did since the last survey, which was `passed_ns` ago.
  Activity look(uint64_t passed_ns);
  // Returns the CPU time that the last survey cost.
  [[nodiscard]] uint64_t cost_ns() const { return cost_ns_; }
  // Returns the minimum time between surveys, chosen so that they take at most 1 % of the run.
  [[nodiscard]] uint64_t period_ns() const { return std::max(100 * cost_ns_, kShortestPeriodNs); }

 private:
  struct Totals {
    uint64_t cpu_ns = 0;
    uint64_t wait_ns = 0;
  };
  static constexpr uint64_t kShortestPeriodNs = 1'000'000;

  // Surveys each thread that still exists, and returns their total CPU time since the last survey.
  uint64_t look_at_each(Activity& found);

  std::map<pid_t, Totals> threads_;
  uint64_t cpu_ns_ = 0;
  int64_t preemptions_ = 0;
  bool were_working_ = false;
  uint64_t cost_ns_ = 0;
};

}  // namespace foretrace::runtime
