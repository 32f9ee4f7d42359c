// Splits one thread's time into running, sleeping and waiting for a core, and measures what the
// process's other threads did meanwhile.
//
// A thread alternates between compute intervals and MPI calls. The meter queries the kernel only at
// the end of a long interval or call, since a short one cannot hide a long wait. If the thread
// never blocked, all its time off the CPU was a wait for a core. Otherwise the kernel's run-queue
// statistics separate waiting from sleeping.
//
// A thread that sleeps until other threads finish also sleeps while those threads wait for a core.
// So if the others have waited longer than the measured thread, the difference moves from the
// measured thread's sleep to its wait, until the interval is as short as the busiest thread's work.
//
// The meter has two blind spots. A thread that spins for a preempted thread counts as running, and
// a thread that has exited no longer reports how long it waited. doubtful_ns() estimates how much
// time these two cases may have put in the wrong category.
#pragma once

#include <atomic>
#include <cstdint>

#include "tracer/runtime/clock.h"
#include "tracer/runtime/thread_survey.h"

namespace foretrace::runtime {

struct CoreUse {
  uint64_t wait_ns = 0;
  uint64_t asleep_ns = 0;
  uint64_t other_threads_ns = 0;  // the CPU time of the process's other threads
  uint64_t system_ns = 0;
  uint64_t faults = 0;
  uint64_t pace_ns = 0;  // see Pace; 0 if it was not measured

  explicit operator bool() const { return (wait_ns | asleep_ns | other_threads_ns) != 0; }
  [[nodiscard]] bool has_details() const { return (system_ns | faults | pace_ns) != 0; }
};

class CoreMeter {
 public:
  // Intervals up to this length count as free of waits, because being preempted and scheduled again
  // already takes a good part of this time.
  static constexpr uint64_t kShortNs = 20'000;

  // Returns whether the kernel reports run-queue waits. If it does not, all time off the CPU counts
  // as sleep.
  static bool sees_waits();
  // Returns the most time that any one thread may have lost unnoticed to other threads' waits for a
  // core.
  static uint64_t doubtful_ns() { return most_doubtful_ns_; }

  // Starts measuring the thread that starts the recording. Returns the current time.
  uint64_t start();

  // Ends a compute interval, and returns how the thread used its core during the interval. The cost
  // of querying the kernel counts toward the MPI call that follows.
  CoreUse end_work(uint64_t now_ns) {
    if (is_due(now_ns)) [[unlikely]]
      return measure_work(now_ns);
    from_ns_ = now_ns;
    return {};
  }
  // Ends an MPI call, and returns how long the thread waited for a core during the call. The cost
  // of querying the kernel counts toward the call, so `now_ns` may advance.
  uint64_t end_call(uint64_t& now_ns) {
    if (is_due(now_ns)) [[unlikely]]
      return measure_call(now_ns);
    from_ns_ = now_ns;
    return 0;
  }

 private:
  // The kernel is queried at least this often. Otherwise the unmeasured waits of many short
  // intervals would pile up and be charged to the next long interval.
  static constexpr uint64_t kStaleNs = 1'000'000;

  // The thread's totals at one moment.
  struct Reading {
    uint64_t began_ns = 0;
    uint64_t wall_ns = 0;
    uint64_t cpu_ns = 0;
    uint64_t queued_ns = 0;
    uint64_t queue_read_ns = 0;  // when queued_ns was last read from the kernel, not estimated
    int64_t sleeps = 0;
    uint64_t system_ns = 0;
    uint64_t faults = 0;
  };
  struct Ratio {
    uint64_t part = 0;
    uint64_t whole = 0;

    [[nodiscard]] uint64_t of(uint64_t time_ns) const { return portion(time_ns, part, whole); }
  };
  // This thread's totals since the other threads were last surveyed.
  struct Period {
    uint64_t from_ns = 0;
    uint64_t wait_ns = 0;
    // These two totals cover only the long compute intervals.
    uint64_t work_ns = 0;
    uint64_t asleep_ns = 0;
  };

  [[nodiscard]] bool is_due(uint64_t now_ns) const {
    return now_ns > from_ns_ + kShortNs || now_ns > last_.wall_ns + kStaleNs;
  }
  CoreUse measure_work(uint64_t now_ns);
  uint64_t measure_call(uint64_t& now_ns);
  CoreUse measure_first(uint64_t now_ns);
  CoreUse off_cpu();
  void weigh(const ThreadSurvey::Activity& others);

  static inline std::atomic<uint64_t> most_doubtful_ns_ = 0;

  uint64_t from_ns_ = 0;
  Reading last_;
  uint64_t carried_wait_ns_ = 0;
  uint64_t next_pace_ns_ = 0;

  ThreadSurvey survey_;
  Period period_;
  uint64_t next_look_ns_ = 0;
  // From the last survey: the average number of other threads that were running, and the share of
  // this thread's sleep in which other threads waited for a core.
  Ratio others_running_;
  Ratio others_waiting_;
  uint64_t doubtful_ns_ = 0;
};

}  // namespace foretrace::runtime
