#include "tracer/runtime/thread_survey.h"

#include <sys/resource.h>

#include <utility>
#include <vector>

#include "tracer/runtime/run_queue.h"

namespace foretrace::runtime {
namespace {

// CPU time below 1 / kNegligible of the time that it is compared with does not count as work.
constexpr uint64_t kNegligible = 20;

uint64_t others_cpu_ns() {
  const uint64_t own_ns = thread_cpu_ns();
  return excess(now_ns(CLOCK_PROCESS_CPUTIME_ID), own_ns);
}

int64_t others_preemptions() {
  rusage own{}, all{};
  getrusage(RUSAGE_SELF, &all);
  getrusage(RUSAGE_THREAD, &own);
  return all.ru_nivcsw - own.ru_nivcsw;
}

}  // namespace

uint64_t ThreadSurvey::look_at_each(Activity& found) {
  std::map<pid_t, Totals> now;
  std::vector<Totals> since;
  uint64_t sum_ns = 0;
  for (const pid_t thread : other_threads()) {
    const Totals before = threads_[thread];
    Totals& totals = now[thread] = {thread_cpu_ns(thread), before.wait_ns};
    if (totals.cpu_ns <= before.cpu_ns) continue;
    totals.wait_ns = run_queue_ns(thread).value_or(before.wait_ns);
    since.push_back({totals.cpu_ns - before.cpu_ns, excess(totals.wait_ns, before.wait_ns)});
    sum_ns += since.back().cpu_ns;
    found.most_cpu_ns = std::max(found.most_cpu_ns, since.back().cpu_ns);
  }
  threads_ = std::move(now);
  for (const Totals& each : since) {
    if (kNegligible * each.cpu_ns < found.most_cpu_ns) continue;
    ++found.threads;
    found.most_wait_ns = std::max(found.most_wait_ns, each.wait_ns);
    found.wait_ns += each.wait_ns;
  }
  return sum_ns;
}

ThreadSurvey::Activity ThreadSurvey::look(uint64_t passed_ns) {
  // Skips the costly survey of each thread if the other threads were idle. The threshold is lower
  // than the one at the end, because threads that compete for cores get only part of the elapsed
  // time.
  if (const uint64_t cpu_ns = others_cpu_ns();
      !were_working_ && kNegligible * kNegligible * excess(cpu_ns, cpu_ns_) < passed_ns) {
    cpu_ns_ = cpu_ns;
    cost_ns_ = 0;
    return {};
  }
  const uint64_t began_ns = thread_cpu_ns();
  Activity found;
  const uint64_t living_ns = look_at_each(found);
  const uint64_t before_ns = std::exchange(cpu_ns_, others_cpu_ns());
  const int64_t preemptions = std::exchange(preemptions_, others_preemptions());
  cost_ns_ = thread_cpu_ns() - began_ns;

  found.cpu_ns = excess(cpu_ns_, before_ns);
  found.some_ended = kNegligible * excess(found.cpu_ns, living_ns) > found.cpu_ns;
  found.were_preempted = preemptions_ > preemptions;
  were_working_ = kNegligible * (found.cpu_ns + found.most_wait_ns) >= passed_ns;
  return were_working_ || (found.some_ended && found.were_preempted) ? found : Activity{};
}

}  // namespace foretrace::runtime
