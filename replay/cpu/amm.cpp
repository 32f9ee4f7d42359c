#include "replay/cpu/amm.h"

#include <algorithm>

#include "replay/cache/sdcm.h"

namespace foretrace {
namespace {

double memory_seconds(const Work& work, const std::vector<MemoryLevel>& costs) {
  double references = 0;
  MemoryLevel sum;
  for (const Count& bin : work.references) {
    const auto count = static_cast<double>(bin.count);
    references += count;
    sum.latency_s += count * costs[bin.key].latency_s;
    sum.seconds_per_byte += count * costs[bin.key].seconds_per_byte;
  }
  if (references == 0) return 0;
  return sum.latency_s + (static_cast<double>(work.bytes) / references - 1) * sum.seconds_per_byte;
}

}  // namespace

const std::vector<MemoryLevel>& Amm::cost_by_bin(uint64_t busy_cores) {
  std::vector<MemoryLevel>& costs = costs_[busy_cores];
  for (auto bin = static_cast<uint32_t>(costs.size()); bin < kBins; ++bin) {
    MemoryLevel& cost = costs.emplace_back();
    double served = 0;
    const auto serve = [&](double hits, const MemoryLevel& level) {
      const double share = std::max(hits - served, 0.0);
      cost.latency_s += share * level.latency_s;
      cost.seconds_per_byte += share * level.seconds_per_byte;
      served += share;
    };
    for (const CacheLevel& cache : processor_.caches) {
      if (bin == kFirstTouchBin) break;
      const uint64_t sharers = std::min<uint64_t>(cache.shared_by, busy_cores);
      serve(hit_probability(bin_middle(bin) * sharers, cache.lines, cache.ways), cache.cost);
    }
    serve(1, processor_.memory);
  }
  return costs;
}

double Amm::cpu_seconds(const Work& work) const {
  uint64_t operations = 0;
  uint64_t divisions = 0;
  for (const Count& block : work.executions) {
    operations += block.count * blocks_[block.key].operations;
    divisions += block.count * blocks_[block.key].divisions;
  }
  const auto seconds_for = [&](uint64_t count, const OperationCost& cost) {
    if (count == 0) return 0.0;
    const double each = processor_.latency_bound ? cost.latency_s : cost.interval_s;
    return cost.latency_s + static_cast<double>(count - 1) * each;
  };
  return seconds_for(operations - divisions, processor_.operation) +
         seconds_for(divisions, processor_.division);
}

double Amm::seconds(const Interval& interval, uint32_t ranks_on_node) {
  double slowest = 0;
  for (const Work& work : interval.threads) {
    const auto& costs = cost_by_bin(ranks_on_node * interval.threads.size());
    slowest = std::max(slowest, memory_seconds(work, costs) + cpu_seconds(work));
  }
  return slowest;
}

}  // namespace foretrace
