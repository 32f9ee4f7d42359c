#include "replay/cpu/retime.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "replay/core/interrupt.h"
#include "replay/cpu/interval_timer.h"

namespace foretrace {
namespace {

using Sites = std::pair<std::string_view, std::string_view>;

// The model's seconds for one stream's intervals of the memory run.
class Modelled {
 public:
  Modelled(IntervalTimer& timer, const Stream& stream, const std::vector<std::string_view>& sites) {
    for (const Interval& interval : timer.profile().intervals(stream.rank)) {
      if (interval.stream != stream.thread) continue;
      Kind& kind = kinds_[{sites[interval.after], sites[interval.before]}];
      kind.seconds.push_back(timer.seconds(stream.rank, interval));
      kind.total += kind.seconds.back();
    }
  }

  // For the next of the timing run's `count` intervals between `sites`.
  std::optional<double> next(const Sites& sites, size_t count) {
    const auto found = kinds_.find(sites);
    if (found == kinds_.end()) return std::nullopt;
    Kind& kind = found->second;
    if (kind.seconds.size() == count) return kind.seconds[kind.used++];
    return kind.total / static_cast<double>(count);
  }

 private:
  struct Kind {
    std::vector<double> seconds;
    double total = 0;
    size_t used = 0;
  };
  std::map<Sites, Kind> kinds_;
};

// A source line found after the run stands before the site's own name, which is in brackets.
std::string_view name_in_memory_run(const CallName& call, bool by_function) {
  const std::string_view site = call.site;
  const size_t bracket = site.rfind(" [");
  if (by_function) return call.function;
  if (!site.ends_with(']') || bracket == std::string_view::npos) return site;
  return site.substr(bracket + 2, site.size() - bracket - 3);
}

std::vector<std::string_view> sites_of(const ComputeHost& host, const Callees& callees) {
  std::vector<std::string_view> names;
  for (const std::string& site : host.lines->index().sites) {
    const auto callee = callees.find(site);
    names.emplace_back(callee != callees.end() ? callee->second : site);
  }
  return names;
}

// Without the stream's opening call, before which nothing is replayed.
std::vector<std::pair<Sites, Time>> measured_intervals(Source& source, uint32_t stream,
                                                       bool by_function) {
  std::vector<std::pair<Sites, Time>> intervals;
  std::optional<std::string_view> after;
  InterruptPoll poll;
  for (Op op; source.next(stream, op); poll()) {
    if (!op.starts_call) continue;
    const std::string_view site = name_in_memory_run(source.call(op.call), by_function);
    if (after) intervals.push_back({{*after, site}, op.compute - op.accelerated});
    after = site;
  }
  return intervals;
}

Time rescaled(Time measured, double here_s, double there_s) {
  constexpr double kReach = 10;
  const Time covered =
      to_seconds(measured) > kReach * here_s ? from_seconds(kReach * here_s) : measured;
  return measured - covered + scaled(covered, there_s / here_s);
}

}  // namespace

Retiming retime(Source& source, const std::string& model, const ComputeHost& target,
                const ComputeHost* recorded_on, const Callees& callees, const Retiming* earlier) {
  const ComputeHost& baseline = recorded_on != nullptr ? *recorded_on : target;
  IntervalTimer target_model(model, target);
  IntervalTimer baseline_model(model, baseline);
  const auto target_sites = sites_of(target, callees);
  const auto baseline_sites = sites_of(baseline, callees);
  Retiming result;
  InterruptPoll poll;
  for (uint32_t stream = 0; stream < source.streams().size(); ++stream) {
    check_interrupt();
    Modelled on_target(target_model, source.streams()[stream], target_sites);
    Modelled on_baseline = recorded_on != nullptr && earlier == nullptr
                               ? Modelled(baseline_model, source.streams()[stream], baseline_sites)
                               : on_target;
    const auto intervals = measured_intervals(source, stream, !callees.empty());
    std::map<Sites, size_t> counts;
    for (const auto& [sites, measured] : intervals) {
      poll();
      ++counts[sites];
    }

    std::vector<Time>& times = result.intervals.emplace_back(1);
    std::vector<double>& on_source = result.on_source.emplace_back();
    for (const auto& [sites, measured] : intervals) {
      poll();
      const std::optional<double> there = on_target.next(sites, counts[sites]);
      const double here = earlier != nullptr ? earlier->on_source.at(stream).at(on_source.size())
                                             : on_baseline.next(sites, counts[sites]).value_or(0);
      on_source.push_back(here);
      result.measured_s += to_seconds(measured);
      result.explained_s += std::min(here, to_seconds(measured));
      if (!there) result.unmatched_s += to_seconds(measured);
      if (recorded_on == nullptr) {
        times.push_back(from_seconds(there.value_or(0)));
      } else {
        times.push_back(there && here > 0 ? rescaled(measured, here, *there) : measured);
      }
    }
  }
  result.most_threads_on_node = target_model.most_busy_cores();
  result.block_seconds = target_model.block_seconds();
  return result;
}

}  // namespace foretrace
