// The Analytical Memory Model of Chennupati et al. (PMBS 2017): T = T_mem + T_cpu.
//
//   T_mem = references * (latency + (b - 1) / bandwidth), for b bytes a reference, where latency
//           and 1 / bandwidth are averaged over the levels by the share that each one serves
//   T_cpu = latency + (n - 1) * interval in throughput mode, or n * latency in latency mode,
//           once for the n divisions and once for the n other operations
//
// A level serves what hits in it and missed in the one before, by SDCM. Threads that share a cache
// are taken to run in step, which multiplies their reuse distances.
//
// Left out: overlap of misses with each other and with compute, prefetching, TLBs, write-backs,
// shared memory bandwidth, and code that was not instrumented.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "replay/cache/profile.h"

namespace foretrace {

struct MemoryLevel {
  double latency_s = 0;
  double seconds_per_byte = 0;
};

struct CacheLevel {
  uint64_t lines = 0;
  uint64_t ways = 0;
  uint32_t shared_by = 1;
  MemoryLevel cost;
};

struct OperationCost {
  double latency_s = 0;
  double interval_s = 0;
};

struct Processor {
  std::vector<CacheLevel> caches;
  MemoryLevel memory;
  OperationCost operation;
  OperationCost division;
  bool latency_bound = false;
};

class Amm {
 public:
  Amm(Processor processor, std::span<const BlockProfile> blocks)
      : processor_(std::move(processor)), blocks_(blocks) {}

  // The interval lasts as long as its slowest thread.
  double seconds(const Interval& interval, uint32_t ranks_on_node);
  // In any interval so far.
  [[nodiscard]] uint64_t most_busy_cores() const {
    return costs_.empty() ? 0 : costs_.rbegin()->first;
  }

 private:
  const std::vector<MemoryLevel>& cost_by_bin(uint64_t busy_cores);
  [[nodiscard]] double cpu_seconds(const Work& work) const;

  Processor processor_;
  std::span<const BlockProfile> blocks_;
  std::map<uint64_t, std::vector<MemoryLevel>> costs_;
};

}  // namespace foretrace
