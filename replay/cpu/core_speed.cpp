#include "replay/cpu/core_speed.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "replay/support/interrupt.h"

namespace foretrace {
namespace {

// Code that waits for memory has a sensitivity near 0, and code like the fixed loop has 1.
constexpr double kPrior = 0.5;
constexpr double kPriorError = 0.6;
constexpr double kHighest = 3;
constexpr size_t kNeighbours = 4;
constexpr size_t kBatches = 16;
// Two standard deviations of a normal distribution, in median absolute deviations.
constexpr double kOutlier = 2.97;
constexpr int kRounds = 3;

// Subtracts each visit's mean and each thread's mean.
void centre(ByVisit& values) {
  const auto visits = values.front().size();
  std::vector<double> means(visits);
  for (const auto& own : values) {
    for (size_t at = 0; at < visits; ++at)
      means[at] += own[at] / static_cast<double>(values.size());
  }
  for (auto& own : values) {
    std::ranges::transform(own, means, own.begin(), std::minus{});
    const double mean = std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(visits);
    for (double& value : own) value -= mean;
  }
}

double neighbours_mean(const std::vector<double>& values, size_t at) {
  const size_t from = at - std::min(at, kNeighbours);
  const size_t to = std::min(at + kNeighbours + 1, values.size());
  double sum = -values[at];
  for (size_t each = from; each < to; ++each) sum += values[each];
  return sum / static_cast<double>(to - from - 1);
}

double outlier_limit(const ByVisit& times, const ByVisit& paces, double exponent) {
  std::vector<double> sizes;
  for (size_t thread = 0; thread < times.size(); ++thread) {
    for (size_t at = 0; at < times[thread].size(); ++at)
      sizes.push_back(std::abs(times[thread][at] - exponent * paces[thread][at]));
  }
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return kOutlier * *middle;
}

struct Estimate {
  double value = kPrior;
  double error = kPriorError;
};

// Takes one step of a fit that limits outliers, and weighs it against the prior. Neighbouring
// visits are alike, so the error comes from the scatter between batches of them.
Estimate improved(const ByVisit& times, const ByVisit& paces, double exponent) {
  const double limit = outlier_limit(times, paces, exponent);
  std::array<double, kBatches> scores{};
  double strength = 0;
  for (size_t thread = 0; thread < times.size(); ++thread) {
    check_interrupt();
    const std::vector<double>& own = paces[thread];
    for (size_t at = 0; at < own.size(); ++at) {
      const double instrument = neighbours_mean(own, at);
      const double residual = std::clamp(times[thread][at] - exponent * own[at], -limit, limit);
      scores.at(at * kBatches / own.size()) += instrument * residual;
      strength += instrument * own[at];
    }
  }
  if (strength <= 0) return {};
  const double score = std::accumulate(scores.begin(), scores.end(), 0.0);
  double squares = 0;
  for (const double each : scores) squares += std::pow(each - score / kBatches, 2);
  const double variance = squares * kBatches / (kBatches - 1) / (strength * strength);
  const double prior_weight = variance / (variance + kPriorError * kPriorError);
  return {std::clamp(std::lerp(exponent + score / strength, kPrior, prior_weight), 0.0, kHighest),
          kPriorError * std::sqrt(prior_weight)};
}

}  // namespace

Sensitivity sensitivity_to_pace(ByVisit times, ByVisit paces) {
  Estimate fit;
  if (times.front().size() >= 2 * kBatches) {
    centre(times);
    centre(paces);
    for (int round = 0; round < kRounds; ++round) fit = improved(times, paces, fit.value);
  }
  const bool shows = fit.value > fit.error;
  return {shows ? fit.value - fit.error : 0, shows ? fit.value : 0, fit.value + fit.error};
}

}  // namespace foretrace
