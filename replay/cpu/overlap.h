// The `overlap` compute model. A thread's reuse distances and the cache conflicts in its excerpts
// give each site's misses. An out-of-order core (core.h) then runs slices of the excerpts with
// these misses (memory_timing.h) and with branch mispredictions, which gives each block's mean
// time. The recorded page faults and the barriers of teams are added to that time.
//
// Left out: the instruction cache, coherence between threads, and, in a program from the pass,
// uninstrumented code other than libm.
#pragma once

#include "replay/cpu/model.h"

namespace foretrace {

class Overlap final : public ComputeModel {
 public:
  explicit Overlap(const ComputeHost& host) : host_(host) {}

  std::vector<double> block_costs(Rank rank, uint32_t thread, uint64_t busy_cores) override;
  // Returns the block costs for the given reuse distances, in place of the thread's recorded ones.
  [[nodiscard]] std::vector<double> block_costs(Rank rank, uint32_t thread, uint64_t busy_cores,
                                                const ThreadProfile& lines,
                                                const ThreadProfile& pages) const;
  [[nodiscard]] double added_seconds(const Work& work) const override;
  [[nodiscard]] double barrier_seconds(size_t threads) const override;

 private:
  const ComputeHost& host_;
};

}  // namespace foretrace
