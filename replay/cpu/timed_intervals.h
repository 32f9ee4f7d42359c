// One thread's compute intervals in the timing run, and how their parts carry over to a target.
//
// An interval is the program's own work, page faults, other time in the kernel, and sleep. A
// compute model scales only the first. Faults cost what they cost on the target. The kernel's other
// time follows the speed of the core, and sleep stays as it is.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "replay/ops/op_file.h"
#include "replay/support/interrupt.h"

namespace foretrace {

// The two call sites around an interval.
using Sites = std::pair<std::string_view, std::string_view>;

// Returns the share of a compute interval during which the rank is not asleep.
inline double awake_share(Load load) {
  return load.permille == 0 ? 1 : std::min(1.0 * load.permille / Load::kOneCore, 1.0);
}

// How time that no compute model explains carries over from the recording's host to the target.
struct Carrying {
  std::vector<double> work_factors;  // for each rank
  double system_factor = 1;
  double host_fault_s = 0;
  double target_fault_s = 0;  // for each fault that the host had
  // Whether the two costs' ratio is to be trusted, and not only the target's cost.
  bool knows_host = false;
  // The share of the model's error on the host, as a logarithm, that it also makes on the target.
  double shared_error = 1;
  // Whether the ranks lacked cores, so that the time of a single interval is mostly noise.
  bool is_crowded = false;
  // Whether only block counts may tell ranks apart, even if they had cores.
  bool is_quiet = false;
  FORETRACE_FIELDS(work_factors, system_factor, host_fault_s, target_fault_s, knows_host,
                   shared_error, is_crowded, is_quiet)
};

// Holds all intervals but the one before the thread's first MPI call.
class TimedIntervals {
 public:
  struct Kind {
    size_t count = 0;
    double wall_s = 0;
    double measured_s = 0;
  };
  struct Interval {
    const std::pair<const Sites, Kind>* kind;
    Time measured;
    Time core_wait;
    Load load;
    uint32_t call;      // that follows
    double work_s = 0;  // the program's own part of `measured`
    double kernel_s = 0;
    double kernel_on_target_s = 0;
    // The parts of these two times that are not for page faults.
    double calls_s = 0;
    double calls_on_target_s = 0;

    // Returns the interval as if its own work and its system calls had taken these times.
    [[nodiscard]] Interval as_if(double own_s, double system_s, double system_factor) const {
      Interval other = *this;
      const double more_s = system_s - calls_s;
      other.measured = from_seconds(std::max(to_seconds(measured) + own_s - work_s + more_s, 0.0));
      other.work_s = own_s;
      other.calls_s = system_s;
      other.calls_on_target_s = system_factor * system_s;
      other.kernel_s += more_s;
      other.kernel_on_target_s += system_factor * more_s;
      return other;
    }

    // Returns the interval on the target, where the program's own work takes this long.
    [[nodiscard]] Time with_work(double on_target_s) const {
      const double change_s = on_target_s - work_s + kernel_on_target_s - kernel_s;
      const Time change = from_seconds(std::abs(change_s));
      return change_s >= 0 ? measured + change : measured - std::min(change, measured);
    }
  };

  TimedIntervals(const OpFile& file, OpReader& reader, uint32_t thread, bool by_function,
                 const Carrying& carrying) {
    const std::vector<Time> gaps = file.measured_gaps(thread);
    std::optional<std::string_view> after;
    InterruptPoll poll;
    for (Op op; reader.next(thread, op); poll()) {
      if (!op.starts_call) continue;
      const std::string_view site = name_in_memory_run(reader.call(op.call), by_function);
      if (after) {
        auto& entry = *kinds_.try_emplace({*after, site}).first;
        all.push_back(
            {&entry, op.compute.on_cpu(), op.compute.core_wait, op.compute.load, op.call});
        Kind& kind = entry.second;
        ++kind.count;
        kind.wall_s += to_seconds(gaps.at(all.size()));
        kind.measured_s += to_seconds(op.compute.time);
      }
      after = site;
    }
    split(carrying);
  }

  std::vector<Interval> all;

 private:
  // Splits each interval into its parts.
  //
  // Linux counts faults exactly, but samples system time with its timer, every few milliseconds.
  // So only the thread's total system time is used, to find what one fault cost. Whatever is more
  // than a fault can cost went to system calls.
  void split(const Carrying& carrying) {
    constexpr double kEnoughSamplesS = 0.04;
    constexpr double kDearestFault = 4;
    double faults = 0;
    double system_s = 0;
    for (const Interval& each : all) {
      faults += faults_in(each);
      system_s += system_time_in(each);
    }
    const bool is_sampled = system_s >= kEnoughSamplesS;
    const double fault_s = is_sampled && faults > 0
                               ? std::min(system_s / faults, kDearestFault * carrying.host_fault_s)
                               : carrying.host_fault_s;
    const double calls_share = is_sampled ? std::max(1 - faults * fault_s / system_s, 0.0) : 0;
    for (Interval& each : all) {
      const double awake_s = awake_share(each.load) * to_seconds(each.measured);
      const double faults_s = std::min(faults_in(each) * fault_s, awake_s);
      const double calls_s = std::min(calls_share * system_time_in(each), awake_s - faults_s);
      const bool has_ratio = carrying.knows_host && carrying.host_fault_s > 0;
      each.calls_s = calls_s;
      each.calls_on_target_s = carrying.system_factor * calls_s;
      each.kernel_s = faults_s + calls_s;
      each.work_s = awake_s - each.kernel_s;
      each.kernel_on_target_s =
          each.calls_on_target_s +
          carrying.target_fault_s *
              (has_ratio ? faults_s / carrying.host_fault_s : faults_in(each));
    }
  }

  static double faults_in(const Interval& each) {
    return 1e3 * to_seconds(each.measured) * each.load.faults_per_ms;
  }
  static double system_time_in(const Interval& each) {
    return to_seconds(each.measured) * each.load.system_percent / 100;
  }

  // If the LLVM pass has not labelled a call, the memory run knows it by its address.
  static std::string_view name_in_memory_run(const CallName& call, bool by_function) {
    if (by_function) return call.function;
    return call.site.address.empty() ? call.site.label : call.site.address;
  }

  std::map<Sites, Kind> kinds_;
};

}  // namespace foretrace
