#include "tracer/runtime/core_meter.h"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "tracer/runtime/pace.h"
#include "tracer/runtime/run_queue.h"

namespace foretrace::runtime {
namespace {

// The wall clock and the CPU clock are read one after the other, so a gap below this is noise.
constexpr uint64_t kJitterNs = 2'000;
// If reading the clocks takes longer than this, the thread was preempted in between, and the values
// do not belong to one moment.
constexpr uint64_t kReadingNs = 50'000;
constexpr int kMostReadings = 3;
// The kernel's run-queue wait leaves out the time that a hypervisor steals, so the meter's running
// estimate of that wait drifts. The kernel's value is read again after this time.
constexpr uint64_t kDriftingNs = 100'000'000;
constexpr uint64_t kBetweenPacesNs = 200'000;
constexpr uint64_t kNotYet = ~uint64_t{};

// The main thread's total run-queue wait at the end of the process's first MPI call, MPI_Init.
std::atomic<uint64_t> queued_at_start_ns = kNotYet;

uint64_t main_thread_queued_ns() { return run_queue_ns("/proc/self/schedstat").value_or(0); }

// Restores the recorded program's errno at the end of a scope.
struct KeptErrno {
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = program_errno; }

  int program_errno = errno;
};

}  // namespace

bool CoreMeter::sees_waits() {
  static const bool sees = run_queue_ns().has_value();
  return sees;
}

// Returns the thread's time off the CPU since the last reading, split into waiting and sleeping.
// Reading a CPU clock runs the scheduler and often preempts the thread, so a reading may be
// retried.
CoreUse CoreMeter::off_cpu() {
  Reading now;
  uint64_t off_ns = 0;
  for (int tries = 0; tries < kMostReadings; ++tries) {
    now = last_;
    now.began_ns = now_ns();
    now.cpu_ns = thread_cpu_ns();
    now.wall_ns = now_ns();
    off_ns = excess(now.wall_ns - last_.wall_ns, now.cpu_ns - last_.cpu_ns);
    if (off_ns < kJitterNs) off_ns = 0;
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    now.system_ns = usage.ru_stime.tv_sec * 1'000'000'000 + usage.ru_stime.tv_usec * 1000;
    now.faults = usage.ru_minflt;
    if (off_ns > 0 && sees_waits()) {
      now.sleeps = usage.ru_nvcsw;
      now.queued_ns += off_ns;
      if (now.sleeps != last_.sleeps || now.wall_ns > last_.queue_read_ns + kDriftingNs) {
        now.queued_ns = run_queue_ns().value_or(last_.queued_ns);
        now.queue_read_ns = now.wall_ns;
      }
    }
    if (now_ns() - now.began_ns < kReadingNs) break;
  }
  const bool only_waited = sees_waits() && now.sleeps == last_.sleeps;
  const uint64_t wait_ns =
      only_waited ? off_ns : std::min(excess(now.queued_ns, last_.queued_ns), off_ns);
  const Reading before = std::exchange(last_, now);
  return {wait_ns, off_ns - wait_ns, 0, excess(now.system_ns, before.system_ns),
          now.faults - before.faults};
}

uint64_t CoreMeter::start() {
  survey_.look(0);
  off_cpu();
  return from_ns_ = period_.from_ns = now_ns();
}

// Measures the wait for a core before the first MPI call of an additional thread. That interval
// begins at the rank's start, when perhaps only the main thread existed, so the main thread's wait
// counts if it is longer.
CoreUse CoreMeter::measure_first(uint64_t now_ns) {
  const uint64_t own_ns = run_queue_ns().value_or(0);
  const uint64_t main_ns = excess(main_thread_queued_ns(), queued_at_start_ns);
  start();
  from_ns_ = now_ns;
  return {std::max(own_ns, main_ns)};
}

// Derives from the other threads' activity in the last period which share of this thread's sleep
// was really a wait for a core, and how many other threads ran beside it on average.
void CoreMeter::weigh(const ThreadSurvey::Activity& others) {
  // If this thread slept until other threads finished, then they were running or runnable for about
  // as long as the sleep. Their waits add up, since another one may be the last at each barrier.
  const bool slept_for_them =
      others.most_cpu_ns + others.wait_ns > portion(period_.asleep_ns, 9, 10);
  const uint64_t lost_ns =
      std::min({excess(others.wait_ns, period_.wait_ns), slept_for_them ? period_.asleep_ns : 0,
                excess(period_.work_ns, others.most_cpu_ns)});
  others_waiting_ = {lost_ns, period_.asleep_ns};
  const uint64_t work_ns = period_.work_ns - lost_ns;
  // The other threads may also have run during MPI calls and short intervals, so their CPU time is
  // capped.
  const uint64_t most_ns = others.some_ended ? others.cpu_ns : others.threads * work_ns;
  others_running_ = {std::min(others.cpu_ns, most_ns), work_ns};

  // Time lost to spinning is bounded: this thread spins only for a thread that has work to do, and
  // only while this thread is running.
  doubtful_ns_ += std::min(
      {others.most_wait_ns, others.most_cpu_ns, excess(period_.work_ns, period_.asleep_ns)});
  if (others.some_ended && others.were_preempted)
    doubtful_ns_ += excess(period_.asleep_ns - lost_ns, others.cpu_ns);
  if (doubtful_ns_ > most_doubtful_ns_) most_doubtful_ns_ = doubtful_ns_;
}

CoreUse CoreMeter::measure_work(uint64_t now_ns) {
  const KeptErrno kept;
  if (last_.wall_ns == 0) return measure_first(now_ns);
  const uint64_t length_ns = excess(now_ns, std::exchange(from_ns_, now_ns));
  const bool is_long = length_ns > kShortNs;
  const bool looks = is_long && now_ns >= next_look_ns_;
  const auto others = looks ? survey_.look(now_ns - period_.from_ns) : ThreadSurvey::Activity{};
  CoreUse use = off_cpu();
  // Any wait for a core since the compute interval ended belongs to the MPI call that follows.
  const uint64_t late_ns = excess(last_.began_ns, now_ns + (looks ? survey_.cost_ns() : 0));
  carried_wait_ns_ = late_ns > kShortNs ? std::min(late_ns, use.wait_ns) : 0;
  if (!is_long) return {};
  if (now_ns >= next_pace_ns_) {
    next_pace_ns_ = now_ns + kBetweenPacesNs;
    Pace::own().measure();
    use.pace_ns = Pace::own().take();
  }
  use.wait_ns = std::min(use.wait_ns - carried_wait_ns_, length_ns);
  use.asleep_ns = std::min(use.asleep_ns, length_ns - use.wait_ns);

  period_.wait_ns += use.wait_ns;
  period_.work_ns += length_ns - use.wait_ns;
  period_.asleep_ns += use.asleep_ns;
  if (looks) {
    weigh(others);
    period_ = {now_ns};
    next_look_ns_ = now_ns + survey_.period_ns();
  }
  const uint64_t lost_ns = others_waiting_.of(use.asleep_ns);
  use.asleep_ns -= lost_ns;
  use.wait_ns += lost_ns;
  use.other_threads_ns = others_running_.of(length_ns - use.wait_ns);
  return use;
}

uint64_t CoreMeter::measure_call(uint64_t& now_ns) {
  const KeptErrno kept;
  if (queued_at_start_ns == kNotYet) queued_at_start_ns = main_thread_queued_ns();
  const uint64_t length_ns = excess(now_ns, from_ns_);
  // Other threads' work during a long MPI call must not count toward the next compute interval.
  const bool looks = length_ns >= survey_.period_ns();
  if (looks) survey_.look(now_ns - period_.from_ns);
  const uint64_t wait_ns = off_cpu().wait_ns + std::exchange(carried_wait_ns_, 0);
  const uint64_t from_ns = std::exchange(from_ns_, now_ns = runtime::now_ns());
  const uint64_t whole_ns = excess(now_ns, from_ns);
  const uint64_t own_ns = whole_ns > kShortNs ? std::min(wait_ns, whole_ns) : 0;
  period_.wait_ns += own_ns;
  if (looks) period_ = {now_ns};
  return own_ns;
}

}  // namespace foretrace::runtime
