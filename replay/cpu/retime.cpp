#include "replay/cpu/retime.h"

#include <cmath>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "replay/cpu/clock_bound.h"
#include "replay/cpu/interval_timer.h"
#include "replay/ops/op_file.h"
#include "replay/support/interrupt.h"

namespace foretrace {
namespace {

// A model of a host that was not calibrated may well be this much too fast.
constexpr double kReach = 2;

// Holds the modelled and the recorded times of one compute interval of the memory run.
struct Traced {
  IntervalTimer::Seconds model;
  TracedTimes times;
};

// Sums the memory run's intervals that lie between the same two call sites.
class Pooled {
 public:
  void add(const Traced& more) {
    const auto& [model, times] = sum_;
    sum_ = {{model.slowest + more.model.slowest, model.all + more.model.all},
            {times.program_s + more.times.program_s, times.recorder_s + more.times.recorder_s}};
  }
  [[nodiscard]] Traced part(double share) const {
    return {{sum_.model.slowest * share, sum_.model.all * share},
            {sum_.times.program_s * share, sum_.times.recorder_s * share}};
  }

 private:
  Traced sum_;
};

// Holds the modelled times of one thread's intervals in the memory run.
class Modelled {
 public:
  Modelled(IntervalTimer& timer, const Thread& thread, const std::vector<std::string_view>& sites) {
    std::unordered_map<uint64_t, Kind*> by_number;
    const IntervalTimer::TimedRank& timed = timer.of(thread.rank);
    ran_traced_code_ = timed.ran_traced_code;
    is_binary_ = timed.is_binary;
    InterruptPoll poll;
    for (const IntervalTimer::Timed& interval : timed.intervals) {
      poll();
      if (interval.caller != thread.number) continue;
      Kind*& known = by_number[uint64_t{interval.after} << 32 | interval.before];
      if (known == nullptr) known = &kinds_[{sites[interval.after], sites[interval.before]}];
      Kind& kind = *known;
      const TracedTimes times{static_cast<double>(interval.program_ns) / 1e9,
                              static_cast<double>(interval.recorder_ns) / 1e9};
      kind.each.push_back({interval.seconds, times});
      kind.total.add(kind.each.back());
    }
  }

  // Returns the memory run's counterpart of the next timing-run interval between `sites`. The
  // timing run has `count` such intervals, and this one has the given share of their time.
  std::optional<Traced> next(const Sites& sites, size_t count, double share) {
    const auto found = kinds_.find(sites);
    if (found == kinds_.end() || !ran_traced_code_) return std::nullopt;
    Kind& kind = found->second;
    if (kind.each.size() == count) return kind.each[kind.used++];
    return kind.total.part(share);
  }

  [[nodiscard]] bool ran_traced_code() const { return ran_traced_code_; }
  [[nodiscard]] bool is_binary() const { return is_binary_; }
  // Returns the recorded times, summed over all intervals between `sites`.
  [[nodiscard]] TracedTimes times(const Sites& sites) const {
    const auto found = kinds_.find(sites);
    return found != kinds_.end() ? found->second.total.part(1).times : TracedTimes{};
  }

 private:
  struct Kind {
    std::vector<Traced> each;
    Pooled total;
    size_t used = 0;
  };
  std::map<Sites, Kind> kinds_;
  bool ran_traced_code_ = false;  // true if any thread of the rank ran instrumented code
  bool is_binary_ = false;
};

// Returns the program's work on the target. As far as the model explains the measured work, that is
// the model's time there, corrected by its error on the host to the power of `shared_error`. The
// rest, as in a library that was not traced, is multiplied by `otherwise`.
double rescaled(double work_s, double source_s, double target_s, double shared_error,
                double otherwise) {
  const double covered_s = std::min(work_s, kReach * source_s);
  const double error = covered_s > 0 ? covered_s / source_s : 0;
  // Far less work than the model's is no error of the model: the timing run did less.
  const double own = std::pow(std::max(error, 1 / kReach), 1 - shared_error);
  return target_s * error / own + (work_s - covered_s) * otherwise;
}

// Returns how many cores an interval uses. Neither spinning threads nor a library's threads run
// traced code, so the model cannot tell them apart. The modelled load therefore applies to the
// share of the interval that the model explains, and the measured load applies to the rest.
Load load_of(const Traced& traced, Load measured, double explained_share) {
  if (traced.model.slowest <= 0) return measured;
  const double modelled = Load::kOneCore * traced.model.all / traced.model.slowest;
  if (measured.permille == 0)
    return {modelled > Load::kOneCore ? static_cast<uint32_t>(std::lround(modelled)) : 0};
  const double spinning = std::max(measured.permille - modelled, 0.0);
  return {static_cast<uint32_t>(std::lround(measured.permille - explained_share * spinning))};
}

// Holds an interval of the timing run, and its position in the resulting Retiming.
struct Place {
  uint32_t thread;
  size_t nth;
  TimedIntervals::Interval interval;
  double work_factor;
  double shared_error;
  bool is_binary;
  bool is_only_thread;
  bool lacked_cores;
};

// Scales a measured interval by its modelled time on the target, over its modelled time on the
// source machine.
void scale(const Place& place, const Traced& target, double source_s, Retiming& result) {
  const TimedIntervals::Interval& interval = place.interval;
  const double measured_s = to_seconds(interval.measured);
  const double more = more_work(target.times, awake_share(interval.load) * measured_s);
  const double explained_s = std::min(more * source_s + interval.kernel_s, measured_s);
  result.explained_s += explained_s;
  result.modelled_s += source_s;
  // A binary has no untraced code. If it lacked cores, then the rest went to
  // context switches and to spinning for threads that had no core.
  const bool rest_is_crowding = place.is_binary && place.lacked_cores;
  const auto on_target = [&](double shared_error) {
    return interval.with_work(rescaled(interval.work_s, more * source_s,
                                       more * target.model.slowest, shared_error,
                                       rest_is_crowding ? 0 : place.work_factor));
  };
  const Time scaled = result.intervals[place.thread][place.nth] = on_target(place.shared_error);
  result.scaled_s += to_seconds(scaled);
  result.system_s += interval.calls_on_target_s;
  result.unshared_s += to_seconds(on_target(1)) - to_seconds(scaled);
  // If several threads of a rank call MPI, the model of one of them does not see the other callers.
  // So the measured load stays.
  const double share = place.is_only_thread && measured_s > 0 ? explained_s / measured_s : 0;
  result.loads[place.thread][place.nth] = load_of(target, interval.load, share);
}

void leave_unmatched(const Place& place, Retiming& result) {
  const TimedIntervals::Interval& interval = place.interval;
  result.unmatched_s += to_seconds(interval.measured);
  result.intervals[place.thread][place.nth] =
      interval.with_work(place.work_factor * interval.work_s);
}

// Times the intervals that a thread has only in the timing run, such as farm tasks that went to
// other ranks in the memory run. They are scaled like other threads' intervals between the same
// call sites.
class Elsewhere {
 public:
  void offer(const Sites& sites, const Traced& target, double source_s) {
    Kind& kind = kinds_[sites];
    kind.target.add(target);
    kind.source_s += source_s;
    ++kind.count;
  }
  void ask(const Sites& sites, const Place& place) { kinds_[sites].places.push_back(place); }

  void settle(Retiming& result) const {
    InterruptPoll poll;
    for (const auto& [sites, kind] : kinds_) {
      for (const Place& place : kind.places) {
        poll();
        if (kind.count == 0) {
          leave_unmatched(place, result);
          continue;
        }
        const double share = 1 / static_cast<double>(kind.count);
        scale(place, kind.target.part(share), kind.source_s * share, result);
      }
    }
  }

 private:
  struct Kind {
    Pooled target;
    double source_s = 0;
    size_t count = 0;
    std::vector<Place> places;
  };
  std::map<Sites, Kind> kinds_;
};

// Times the intervals of ranks that lacked cores. Which of them lost their caches to another rank
// is chance, and would be replayed as imbalance. So all intervals between the same call sites share
// their measured time as the model does.
class Crowded {
 public:
  explicit Crowded(const Carrying& carrying) : carrying_(carrying) {}

  // An interval is scaled by itself if the ranks had cores, or if it is too far beyond the model
  // for chance to explain.
  void add(const Sites& sites, const Place& place, const Traced& target, double source_s,
           Retiming& result) {
    constexpr double kMostTimes = 4;
    constexpr double kMostAddedS = 0.002;
    const TimedIntervals::Interval& interval = place.interval;
    // A program from the pass may have spent its time in code that has no counts.
    const bool is_counted = place.is_binary || interval.work_s <= kReach * source_s;
    if (!(carrying_.is_crowded || (carrying_.is_quiet && is_counted)) || source_s <= 0 ||
        interval.work_s + interval.calls_s > kMostTimes * source_s + kMostAddedS) {
      scale(place, target, source_s, result);
      return;
    }
    Kind& kind = kinds_[sites];
    kind.each.emplace_back(place, target, source_s);
    kind.work_s += interval.work_s;
    kind.calls_s += interval.calls_s;
    kind.source_s += source_s;
  }

  void settle(Retiming& result) {
    InterruptPoll poll;
    for (auto& [sites, kind] : kinds_) {
      for (auto& [place, target, source_s] : kind.each) {
        poll();
        const double share = source_s / kind.source_s;
        place.interval = place.interval.as_if(share * kind.work_s, share * kind.calls_s,
                                              carrying_.system_factor);
        scale(place, {target.model, {}}, source_s, result);
      }
    }
  }

 private:
  struct Kind {
    std::vector<std::tuple<Place, Traced, double>> each;
    double work_s = 0, calls_s = 0, source_s = 0;
  };
  const Carrying& carrying_;
  std::map<Sites, Kind> kinds_;
};

bool lacked_cores(const TimedIntervals::Interval& interval, const Carrying& carrying) {
  return carrying.is_crowded || interval.core_wait > interval.measured;
}

bool is_only_thread(std::span<const Thread> threads, uint32_t nth) {
  const auto is_sibling = [&](size_t other) {
    return other < threads.size() && threads[other].rank == threads[nth].rank;
  };
  return !is_sibling(size_t{nth} - 1) && !is_sibling(nth + 1);
}

}  // namespace

std::vector<std::string_view> site_names(const Profile& profile, const Callees& callees) {
  std::vector<std::string_view> names;
  for (const std::string& site : profile.index().sites) {
    const auto callee = callees.find(site);
    names.emplace_back(callee != callees.end() ? callee->second : site);
  }
  return names;
}

Retiming retime(const OpFile& file, const std::string& model, const ComputeHost& target,
                const ComputeHost* recorded_on, const Carrying& carrying, const Callees& callees,
                const Retiming* earlier) {
  const ComputeHost& baseline = recorded_on != nullptr ? *recorded_on : target;
  IntervalTimer target_model(model, target);
  IntervalTimer baseline_model(model, baseline);
  const auto target_sites = site_names(*target.lines, callees);
  const auto baseline_sites = site_names(*baseline.lines, callees);
  const auto reader = file.read();
  const std::span<const Thread> threads = reader->threads();
  Retiming result;
  Elsewhere elsewhere;
  Crowded crowded(carrying);
  InterruptPoll poll;
  for (uint32_t thread = 0; thread < threads.size(); ++thread) {
    check_interrupt();
    Modelled on_target(target_model, threads[thread], target_sites);
    Modelled on_baseline = recorded_on != nullptr && earlier == nullptr
                               ? Modelled(baseline_model, threads[thread], baseline_sites)
                               : on_target;
    const TimedIntervals timed(file, *reader, thread, !callees.empty(), carrying);
    std::vector<Time>& times = result.intervals.emplace_back(1);
    std::vector<Load>& loads = result.loads.emplace_back(1);
    std::vector<double>& on_host = result.on_host.emplace_back();
    for (const TimedIntervals::Interval& interval : timed.all) {
      poll();
      const auto& [sites, kind] = *interval.kind;
      const double measured_s = to_seconds(interval.measured);
      const double share = recorded_on != nullptr && kind.measured_s > 0
                               ? measured_s / kind.measured_s
                               : 1 / static_cast<double>(kind.count);
      const std::optional<Traced> paired = on_target.next(sites, kind.count, share);
      const Traced traced = paired.value_or(Traced{});
      on_host.push_back(
          earlier != nullptr
              ? earlier->on_host.at(thread).at(on_host.size())
              : on_baseline.next(sites, kind.count, share).value_or(Traced{}).model.slowest);
      result.measured_s += measured_s;
      const Place place{thread,
                        times.size(),
                        interval,
                        carrying.work_factors.at(threads[thread].rank),
                        carrying.shared_error,
                        on_target.is_binary(),
                        is_only_thread(threads, thread),
                        lacked_cores(interval, carrying)};
      times.push_back(interval.measured);
      loads.push_back(interval.load);
      if (recorded_on == nullptr) {
        times.back() = from_seconds(traced.model.slowest);
        loads.back() = load_of(traced, {}, 1);
        if (!paired) result.unmatched_s += measured_s;
      } else if (!on_target.ran_traced_code()) {
        leave_unmatched(place, result);
      } else if (!paired) {
        elsewhere.ask(sites, place);
      } else if (follows_clock(on_target.times(sites),
                               {kind.wall_s, kind.measured_s, on_host.back() / measured_s},
                               carrying.is_crowded)) {
        times.back() += interval.core_wait;
        loads.back().follows_clock = true;
        result.explained_s += measured_s;
        result.clock_bound_s += to_seconds(times.back());
      } else {
        crowded.add(sites, place, traced, on_host.back(), result);
        elsewhere.offer(sites, traced, on_host.back());
      }
    }
  }
  crowded.settle(result);
  elsewhere.settle(result);
  result.most_threads_on_node = target_model.most_busy_cores();
  result.block_seconds = target_model.block_seconds();
  return result;
}

// Linux only samples system time, so its share of an interval is mostly chance, which would be
// replayed as imbalance. So all intervals between the same call sites get the same share.
Retiming carry(const OpFile& file, const Carrying& carrying) {
  struct Sums {
    double calls_s = 0, all_s = 0;
  };
  std::map<Sites, Sums> kinds;
  const auto first = file.read();
  for (uint32_t thread = 0; thread < first->threads().size(); ++thread) {
    const TimedIntervals timed(file, *first, thread, false, carrying);
    for (const TimedIntervals::Interval& interval : timed.all) {
      Sums& sums = kinds[interval.kind->first];
      sums = {sums.calls_s + interval.calls_s, sums.all_s + interval.calls_s + interval.work_s};
    }
  }
  const auto reader = file.read();
  Retiming result;
  for (uint32_t thread = 0; thread < reader->threads().size(); ++thread) {
    const TimedIntervals timed(file, *reader, thread, false, carrying);
    const double factor = carrying.work_factors.at(reader->threads()[thread].rank);
    std::vector<Time>& times = result.intervals.emplace_back(1);
    for (TimedIntervals::Interval interval : timed.all) {
      result.measured_s += to_seconds(interval.measured);
      if (const Sums& sums = kinds.at(interval.kind->first); sums.calls_s > 0) {
        const double all_s = interval.work_s + interval.calls_s;
        const double calls_s = all_s * sums.calls_s / sums.all_s;
        interval = interval.as_if(all_s - calls_s, calls_s, carrying.system_factor);
      }
      times.push_back(interval.with_work(factor * interval.work_s));
    }
  }
  return result;
}

}  // namespace foretrace
