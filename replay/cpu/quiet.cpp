#include "replay/cpu/quiet.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

#include "replay/cpu/core_speed.h"
#include "replay/support/huge_pages.h"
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

// Reorders the values.
double lower_median(std::span<double> values) {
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

// What the recorder has measured of an interval besides its time.
struct Circumstances {
  float faults;
  uint32_t pace_ns;  // 0 if it is unknown, or the time does not depend on it
};

Circumstances circumstances_of(const ComputeInterval& interval, uint32_t latest_pace_ns) {
  const Load& load = interval.load;
  const double faults =
      load.faults_per_ms > 0 ? 1e3 * to_seconds(interval.time) * load.faults_per_ms : 0;
  const bool sleeps = load.permille > 0 && load.permille < Load::kOneCore / 2;
  return {static_cast<float>(faults), sleeps ? 0 : latest_pace_ns};
}

// One thread's intervals between the same two calls.
struct Series {
  std::array<uint32_t, 2> calls;
  std::span<Time> times;  // all of the thread's
  std::vector<uint32_t> places;
  std::vector<Circumstances> circumstances;  // without the last ones that are all zero

  [[nodiscard]] Circumstances of(size_t visit) const {
    return visit < circumstances.size() ? circumstances[visit] : Circumstances{};
  }
};

// The equally long series of several threads between the same two calls.
class Visits {
 public:
  explicit Visits(const std::vector<const Series*>& series)
      : series_(series),
        threads_(series.size()),
        count_(series.front()->places.size()),
        stretches_(std::min(count_, kStretches)),
        times_(threads_ * count_) {
    std::vector<bool> has_faults(count_);
    each_interval([&](const Time& time, double& own) { own = static_cast<double>(time.count()); });
    for (const Series* own : series) {
      for (size_t visit = 0; visit < own->circumstances.size(); ++visit)
        if (own->circumstances[visit].faults > 0) has_faults[visit] = true;
    }
    std::vector<double> across(threads_);
    InterruptPoll poll;
    for (size_t visit = 0; visit < count_; ++visit, poll(threads_)) {
      std::copy_n(&at(0, visit), threads_, across.begin());
      medians_.push_back(lower_median(across));
      if (has_faults[visit]) drop_slow_faults(visit);
    }
  }

  void take_out_noise() {
    if (!differ_widely()) share();
    each_interval([](Time& time, double own) { time = from_picoseconds(own); });
  }

 private:
  // Goes through the intervals in tiles, within which both layouts stay in the cache.
  void each_interval(const auto& visit_it) {
    constexpr size_t kTile = 64;
    InterruptPoll poll;
    for (size_t first = 0; first < count_; first += kTile) {
      const size_t end = std::min(first + kTile, count_);
      for (size_t thread = 0; thread < threads_; ++thread, poll(kTile)) {
        const Series& own = *series_[thread];
        for (size_t visit = first; visit < end; ++visit)
          visit_it(own.times[own.places[visit]], at(thread, visit));
      }
    }
  }

  void share() {
    const std::vector<std::vector<double>> factors = find_factors();
    std::vector<double> of_stretch(threads_);
    double weights = 0;
    InterruptPoll poll;
    for (size_t visit = 0; visit < count_; ++visit, poll(threads_)) {
      if (const size_t stretch = stretch_of(visit);
          visit == 0 || stretch != stretch_of(visit - 1)) {
        for (size_t thread = 0; thread < threads_; ++thread)
          of_stretch[thread] = factors[thread][stretch];
        weights = sum_of(of_stretch);
      }
      double shared = 0;
      for (size_t thread = 0; thread < threads_; ++thread) shared += capped(thread, visit);
      for (size_t thread = 0; thread < threads_ && weights > 0; ++thread) {
        const double beyond = at(thread, visit) - capped(thread, visit);
        at(thread, visit) = shared * of_stretch[thread] / weights + (beyond > kLongPs ? beyond : 0);
      }
    }
  }

  // A host may take many times as long as usual to find a page, above all in a virtual machine.
  void drop_slow_faults(size_t visit) {
    std::vector<double> faults;
    faults.reserve(threads_);
    for (const Series* own : series_) faults.push_back(own->of(visit).faults);
    const double usual = lower_median(faults);
    for (size_t thread = 0; thread < threads_; ++thread) {
      if (usual == 0 || series_[thread]->of(visit).faults > kAsManyFaults * usual) continue;
      double& time = at(thread, visit);
      time = std::rint(time - std::clamp(time - medians_[visit], 0.0, usual * kSlowFaultPs));
    }
  }

  double& at(size_t thread, size_t visit) { return times_[visit * threads_ + thread]; }
  [[nodiscard]] double at(size_t thread, size_t visit) const {
    return times_[visit * threads_ + thread];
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
    for (size_t visit = 0; visit < count_; ++visit, poll(threads_)) {
      double least = medians_[visit];
      double most = least;
      for (size_t thread = 0; thread < threads_; ++thread) {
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
    ByVisit paces(threads_);
    for (size_t thread = 0; thread < paces.size(); ++thread) {
      for (size_t visit = 0; visit < count_; ++visit) {
        const uint32_t pace_ns = series_[thread]->of(visit).pace_ns;
        if (pace_ns == 0) return {};
        paces[thread].push_back(std::log(pace_ns));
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
    std::vector sums(threads_, std::vector<double>(stretches_));
    InterruptPoll poll;
    for (size_t visit = 0; visit < count_; ++visit, poll(threads_)) {
      const size_t stretch = stretch_of(visit);
      for (size_t thread = 0; thread < threads_; ++thread) {
        const double slowness = logs.empty() ? 1 : std::exp(exponent.best * logs[thread][visit]);
        sums[thread][stretch] += capped(thread, visit) / slowness;
      }
    }
    std::vector<double> totals(sums.size());
    std::ranges::transform(sums, totals.begin(), sum_of);
    std::vector<double> reordered = totals;
    const auto middle = std::ranges::find(totals, lower_median(reordered)) - totals.begin();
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

  const std::vector<const Series*>& series_;
  size_t threads_;
  size_t count_;
  size_t stretches_;
  LargeVector<double> times_;  // in picoseconds, by visit and then by thread
  std::vector<double> medians_;
};

// Cuts a thread's intervals into series. If `times` is empty, it gets the job's own intervals.
std::vector<Series> read_series(OpReader& reader, uint32_t thread, std::vector<Time>& times) {
  const bool is_retimed = !times.empty();
  std::vector<Series> all;
  Remembered<std::array<uint32_t, 2>, size_t> number_of;
  uint32_t place = 0;
  uint32_t before = 0;
  uint32_t pace_ns = 0;
  InterruptPoll poll;
  for (Op op; reader.next(thread, op); poll()) {
    if (!op.starts_call) continue;
    if (op.compute.pace_ns > 0) pace_ns = op.compute.pace_ns;
    if (!is_retimed) times.push_back(op.compute.on_cpu());
    const std::array calls{std::exchange(before, op.call), op.call};
    if (place++ == 0) continue;
    const size_t number = number_of(calls, [&] { return all.size(); });
    Series& series =
        number < all.size() ? all[number] : all.emplace_back(Series{calls, {}, {}, {}});
    if (const auto more = circumstances_of(op.compute, pace_ns);
        more.faults > 0 || more.pace_ns > 0) {
      series.circumstances.resize(series.places.size());
      series.circumstances.push_back(more);
    }
    series.places.push_back(place - 1);
  }
  if (place > times.size()) throw std::out_of_range("the compute intervals are not this job's");
  for (Series& series : all) series.times = times;
  return all;
}

}  // namespace

Retiming without_noise(const Ops& ops, const Retiming* retiming) {
  constexpr size_t kParts = 32;
  const size_t threads = ops.read()->threads().size();
  Retiming result;
  if (retiming != nullptr) result = {retiming->intervals, retiming->loads};
  result.intervals.resize(threads);
  std::vector<std::vector<Series>> series(threads);
  in_parallel(kParts, [&](size_t part) {
    const std::unique_ptr<OpReader> reader = ops.read();
    size_t expected = 0;  // threads are often alike
    for (size_t thread = part * threads / kParts; thread < (part + 1) * threads / kParts;
         ++thread) {
      std::vector<Time>& times = result.intervals[thread];
      times.reserve(expected);
      series[thread] = read_series(*reader, thread, times);
      expected = times.size();
    }
  });
  std::map<std::pair<std::array<uint32_t, 2>, size_t>, std::vector<const Series*>> kinds;
  for (const std::vector<Series>& of_thread : series) {
    for (const Series& own : of_thread) kinds[{own.calls, own.places.size()}].push_back(&own);
  }
  std::vector<const std::vector<const Series*>*> shared;
  for (const auto& [kind, alike] : kinds) {
    if (alike.size() > 1) shared.push_back(&alike);
  }
  in_parallel(shared.size(), [&](size_t nth) { Visits(*shared[nth]).take_out_noise(); });
  return result;
}

}  // namespace foretrace
