#include "replay/cpu/quiet.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

#include "replay/cpu/core_speed.h"
#include "replay/support/remembered.h"
#include "replay/support/workers.h"

namespace foretrace {
namespace {

constexpr double kSteadyShare = 0.05;
constexpr double kStretchShare = 0.25;
constexpr double kFarFactor = 2.5;
constexpr double kMuchOfTheTime = 0.25;
constexpr double kLongPs = 2e9;
constexpr double kSlowFaultPs = 2e7;
constexpr double kAsManyFaults = 1.25;
// The two-sided 99 % quantiles of Student's t, for 2 to 8 values.
constexpr std::array kStudent{63.7, 9.92, 5.84, 4.60, 4.03, 3.71, 3.50};
constexpr size_t kStretches = kStudent.size() + 1;

double lower_median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<ptrdiff_t>((values.size() - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

double sum_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// Returns a thread's factor in each stretch, from its times there and those of the median thread.
// Its core's speed may explain any factor between the two `of_core`.
std::vector<double> factors_of(std::span<const double> own, std::span<const double> usual,
                               std::pair<double, double> of_core) {
  const auto is_core = [&](double factor) {
    return (factor - of_core.first) * (factor - of_core.second) < 0;
  };
  const double whole = sum_of(usual);
  const double steady = whole > 0 ? sum_of(own) / whole : 1;
  const auto count = static_cast<double>(own.size());
  double squares = 0;
  for (size_t nth = 0; nth < own.size(); ++nth)
    squares += std::pow(own[nth] - steady * usual[nth], 2);
  const bool stays = own.size() > 1 && !is_core(steady) && std::abs(steady - 1) > kSteadyShare &&
                     std::abs(steady - 1) * whole >
                         kStudent.at(own.size() - 2) * std::sqrt(squares * count / (count - 1));
  const double expected = stays ? steady : 1;
  std::vector<double> factors;
  for (size_t nth = 0; nth < own.size(); ++nth) {
    const double factor = usual[nth] > 0 ? own[nth] / usual[nth] : expected;
    const bool differs = std::abs(factor - expected) > kStretchShare * expected && !is_core(factor);
    factors.push_back(differs ? factor : expected);
  }
  return factors;
}

struct Pass {
  Time* time;
  float faults;
  uint32_t pace_ns;  // 0 if it is unknown, or the time does not depend on it
};

Pass pass_of(const ComputeInterval& interval, uint32_t latest_pace_ns) {
  const Load& load = interval.load;
  const double faults = 1e3 * to_seconds(interval.time) * load.faults_per_ms;
  const bool sleeps = load.permille > 0 && load.permille < Load::kOneCore / 2;
  return {nullptr, static_cast<float>(faults), sleeps ? 0 : latest_pace_ns};
}

// The intervals of several threads between the same two calls, by thread and then by visit.
class Visits {
 public:
  explicit Visits(const std::vector<std::vector<Pass>>& intervals)
      : intervals_(intervals),
        count_(intervals.front().size()),
        stretches_(std::min(count_, kStretches)) {
    std::vector<double> across(intervals.size());
    InterruptPoll poll;
    for (size_t visit = 0; visit < count_; ++visit, poll(across.size())) {
      for (size_t thread = 0; thread < across.size(); ++thread) across[thread] = at(thread, visit);
      medians_.push_back(lower_median(across));
      drop_slow_faults(visit);
    }
  }

  void share() const {
    if (differ_widely()) return;
    const std::vector<std::vector<double>> factors = find_factors();
    InterruptPoll poll;
    for (size_t visit = 0; visit < count_; ++visit, poll(factors.size())) {
      const size_t stretch = stretch_of(visit);
      double shared = 0;
      double weights = 0;
      for (size_t thread = 0; thread < factors.size(); ++thread) {
        shared += capped(thread, visit);
        weights += factors[thread][stretch];
      }
      for (size_t thread = 0; thread < factors.size() && weights > 0; ++thread) {
        const double beyond = at(thread, visit) - capped(thread, visit);
        *intervals_[thread][visit].time = from_picoseconds(
            shared * factors[thread][stretch] / weights + (beyond > kLongPs ? beyond : 0));
      }
    }
  }

 private:
  // A host may take many times as long as usual to find a page, above all in a virtual machine.
  void drop_slow_faults(size_t visit) const {
    const auto has_faults = [&](const std::vector<Pass>& own) { return own[visit].faults > 0; };
    if (std::ranges::none_of(intervals_, has_faults)) return;
    std::vector<double> faults;
    faults.reserve(intervals_.size());
    for (const std::vector<Pass>& own : intervals_) faults.push_back(own[visit].faults);
    const double usual = lower_median(faults);
    for (size_t thread = 0; thread < faults.size(); ++thread) {
      if (usual == 0 || faults[thread] > kAsManyFaults * usual) continue;
      const double excess =
          std::clamp(at(thread, visit) - medians_[visit], 0.0, usual * kSlowFaultPs);
      *intervals_[thread][visit].time = from_picoseconds(at(thread, visit) - excess);
    }
  }

  [[nodiscard]] double at(size_t thread, size_t visit) const {
    return static_cast<double>(intervals_[thread][visit].time->count());
  }
  [[nodiscard]] double capped(size_t thread, size_t visit) const {
    return std::min(at(thread, visit), kFarFactor * medians_[visit]);
  }
  [[nodiscard]] size_t stretch_of(size_t visit) const { return visit * stretches_ / count_; }

  // Compares each visit's longest and shortest time, so that one rank among many can matter.
  [[nodiscard]] bool differ_widely() const {
    double far = 0;
    double all = 0;
    size_t far_visits = 0;
    InterruptPoll poll;
    for (size_t visit = 0; visit < count_; ++visit, poll(intervals_.size())) {
      double least = medians_[visit];
      double most = least;
      for (size_t thread = 0; thread < intervals_.size(); ++thread) {
        least = std::min(least, at(thread, visit));
        most = std::max(most, at(thread, visit));
      }
      all += most;
      if (most <= kFarFactor * medians_[visit] && medians_[visit] <= kFarFactor * least) continue;
      far += most - least;
      ++far_visits;
    }
    constexpr size_t kRare = 20;
    return far > kMuchOfTheTime * all && far_visits * kRare >= count_;
  }

  // Returns the logarithms of the paces, or nothing if some are missing.
  [[nodiscard]] ByVisit paces() const {
    ByVisit paces(intervals_.size());
    for (size_t thread = 0; thread < paces.size(); ++thread) {
      for (const Pass& pass : intervals_[thread]) {
        if (pass.pace_ns == 0) return {};
        paces[thread].push_back(std::log(pass.pace_ns));
      }
    }
    return paces;
  }

  [[nodiscard]] Sensitivity sensitivity(const ByVisit& paces) const {
    ByVisit times(paces.size());
    for (size_t thread = 0; thread < times.size(); ++thread) {
      for (size_t visit = 0; visit < count_; ++visit)
        times[thread].push_back(std::log1p(capped(thread, visit)));
    }
    return sensitivity_to_pace(std::move(times), paces);
  }

  [[nodiscard]] std::vector<std::vector<double>> find_factors() const {
    const ByVisit logs = paces();
    const Sensitivity exponent = logs.empty() ? Sensitivity{} : sensitivity(logs);
    std::vector sums(intervals_.size(), std::vector<double>(stretches_));
    for (size_t thread = 0; thread < sums.size(); ++thread) {
      check_interrupt();
      for (size_t visit = 0; visit < count_; ++visit) {
        const double slowness = logs.empty() ? 1 : std::exp(exponent.best * logs[thread][visit]);
        sums[thread][stretch_of(visit)] += capped(thread, visit) / slowness;
      }
    }
    std::vector<double> totals(sums.size());
    std::ranges::transform(sums, totals.begin(), sum_of);
    const auto middle = std::ranges::find(totals, lower_median(totals)) - totals.begin();
    const std::vector<double> usual = sums[middle];
    const double usual_paces = logs.empty() ? 0 : sum_of(logs[middle]);
    for (size_t thread = 0; thread < sums.size(); ++thread) {
      const double slower =
          logs.empty() ? 0 : (sum_of(logs[thread]) - usual_paces) / static_cast<double>(count_);
      sums[thread] = factors_of(sums[thread], usual,
                                {std::exp((exponent.least - exponent.best) * slower),
                                 std::exp((exponent.most - exponent.best) * slower)});
    }
    return sums;
  }

  const std::vector<std::vector<Pass>>& intervals_;
  size_t count_;
  size_t stretches_;
  std::vector<double> medians_;
};

}  // namespace

Retiming without_noise(OpReader& reader, const Retiming* retiming) {
  Retiming result;
  const size_t threads = reader.threads().size();
  result.intervals.resize(threads);
  if (retiming != nullptr) result.loads = retiming->loads;
  // The keys are the calls before and after an interval, and how often a thread is between them.
  std::map<std::tuple<uint32_t, uint32_t, size_t>, std::vector<std::vector<Pass>>> kinds;
  std::vector<uint32_t> calls;
  std::vector<Pass> passes;
  InterruptPoll poll;
  for (uint32_t thread = 0; thread < threads; ++thread) {
    std::vector<Time>& intervals = result.intervals[thread];
    calls.clear();
    passes.clear();
    uint32_t pace_ns = 0;
    for (Op op; reader.next(thread, op); poll()) {
      if (!op.starts_call) continue;
      if (op.compute.pace_ns > 0) pace_ns = op.compute.pace_ns;
      passes.push_back(pass_of(op.compute, pace_ns));
      const bool is_retimed = retiming != nullptr && !retiming->intervals.at(thread).empty();
      intervals.push_back(is_retimed ? retiming->intervals[thread].at(calls.size())
                                     : op.compute.on_cpu());
      calls.push_back(op.call);
    }
    Remembered<std::array<uint32_t, 2>, std::vector<Pass>> own;
    for (size_t at = 1; at < calls.size(); ++at, poll()) {
      passes[at].time = &intervals[at];
      own({calls[at - 1], calls[at]}, [] { return std::vector<Pass>(); }).push_back(passes[at]);
    }
    for (const auto& [around, visits] : own.all())
      kinds[{around[0], around[1], visits.size()}].push_back(visits);
  }
  std::vector<const std::vector<std::vector<Pass>>*> shared;
  for (const auto& [kind, alike] : kinds) {
    if (alike.size() > 1) shared.push_back(&alike);
  }
  in_parallel(shared.size(), [&](size_t nth) { Visits(*shared[nth]).share(); });
  return result;
}

}  // namespace foretrace
