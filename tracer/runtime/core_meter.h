// Splits one thread's time into running, sleeping and waiting for a core, and tells what the
// process's other threads did meanwhile.
//
// The time is a series of stretches: the program's work, and MPI calls. The kernel is asked only at
// the end of a long one, since a short one cannot hide a long wait. Time off the CPU is all waiting
// if the thread never blocked. Otherwise the kernel's count of the run queue tells the two apart.
//
// A thread that sleeps for others also sleeps while they wait for a core. So where one of them has
// waited longer than it has, the difference moves from its sleep to its wait.
//
// Left out: a thread that spins for one without a core is running, and threads that have ended no
// longer tell how long they waited. doubtful_ns() is how much time that puts in doubt.
#pragma once

#include <atomic>
#include <cstdint>

#include "tracer/runtime/clock.h"
#include "tracer/runtime/thread_survey.h"

namespace foretrace::runtime {

struct CoreUse {
  uint64_t wait_ns = 0;
  uint64_t asleep_ns = 0;
  uint64_t other_threads_ns = 0;  // their CPU time

  explicit operator bool() const { return (wait_ns | asleep_ns | other_threads_ns) != 0; }
};

class CoreMeter {
 public:
  // Losing the core and getting it back takes a good part of this.
  static constexpr uint64_t kShortNs = 20'000;

  // Where it is false, all time off the CPU counts as sleep.
  static bool sees_waits();
  // The most of any thread.
  static uint64_t doubtful_ns() { return most_doubtful_ns_; }

  // For the thread that starts the recording. Returns the time.
  uint64_t start();

  // The work since the last call ends. Asking the kernel is part of what follows.
  CoreUse end_work(uint64_t now_ns) {
    if (is_due(now_ns)) [[unlikely]]
      return measure_work(now_ns);
    from_ns_ = now_ns;
    return {};
  }
  // A call ends. Asking the kernel is part of it, and so moves `now_ns`. Returns the call's wait.
  uint64_t end_call(uint64_t& now_ns) {
    if (is_due(now_ns)) [[unlikely]]
      return measure_call(now_ns);
    from_ns_ = now_ns;
    return 0;
  }

 private:
  // So that what short stretches leave unmeasured does not pile up for a long one.
  static constexpr uint64_t kStaleNs = 1'000'000;

  // The thread's totals at one moment.
  struct Reading {
    uint64_t began_ns = 0;
    uint64_t wall_ns = 0;
    uint64_t cpu_ns = 0;
    uint64_t queued_ns = 0;
    uint64_t queue_read_ns = 0;  // when that was last read, and not only added to
    int64_t sleeps = 0;
  };
  struct Ratio {
    uint64_t part = 0;
    uint64_t whole = 0;

    [[nodiscard]] uint64_t of(uint64_t time_ns) const { return portion(time_ns, part, whole); }
  };
  // Since the last look at the other threads.
  struct Window {
    uint64_t from_ns = 0;
    uint64_t wait_ns = 0;
    // Of the long stretches of work.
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
  void weigh(const ThreadSurvey::Findings& others);

  static inline std::atomic<uint64_t> most_doubtful_ns_ = 0;

  uint64_t from_ns_ = 0;
  Reading last_;
  uint64_t carried_wait_ns_ = 0;

  ThreadSurvey survey_;
  Window window_;
  uint64_t next_look_ns_ = 0;
  // By the last look: the others' running threads, and the share of the sleep that they waited.
  Ratio others_running_;
  Ratio others_waiting_;
  uint64_t doubtful_ns_ = 0;
};

}  // namespace foretrace::runtime
