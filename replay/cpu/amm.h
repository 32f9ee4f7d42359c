// The Analytical Memory Model of Chennupati et al. (PMBS 2017): T = T_mem + T_cpu.
//
//   T_mem = references * (latency + (b - 1) / bandwidth), for b bytes a reference, where latency
//           and 1 / bandwidth are averaged over the levels by the share that each one serves
//   T_cpu = latency + (n - 1) * interval in throughput mode, or n * latency in latency mode,
//           once for the n divisions and once for the n other operations
//
// A cache level serves the references that hit in it and missed the level before, according to the
// stack distance cache model (SDCM). Threads that share a cache get equal parts of it.
//
// Left out: overlap of misses with each other and with compute, prefetching, TLBs, write-backs,
// shared memory bandwidth, and code that was not instrumented.
#pragma once

#include "replay/cpu/model.h"
#include "replay/memory/misses.h"

namespace foretrace {

class Amm final : public ComputeModel {
 public:
  explicit Amm(const ComputeHost& host) : processor_(host.processor), profile_(*host.lines) {}

  std::vector<double> block_costs(Rank rank, uint32_t thread, uint64_t busy_cores) override {
    const Program& program = profile_.program();
    const ThreadProfile profile = profile_.thread(rank, thread);
    const std::vector<uint64_t> executions = profile.executions(program);
    std::vector<double> costs;
    for (const Program::Block& block : program.blocks()) {
      costs.push_back((block.operations - block.divisions) * each(processor_.operation) +
                      block.divisions * each(processor_.cost(hooks::Kind::kDivision)));
    }
    const Misses misses =
        sdcm_misses(program, profile, processor_.shares(busy_cores, [](uint64_t) { return 1.0; }));
    for (const SiteProfile& site : profile.sites) {
      const uint32_t block = program.sites()[site.site].block;
      if (executions[block] == 0) continue;
      auto arriving = static_cast<double>(site.references());
      const double further_bytes = static_cast<double>(site.bytes) / arriving - 1;
      const std::span<const double> missed = misses.by_site[site.site];
      for (size_t nth = 0; nth < processor_.levels.size(); ++nth) {
        const Level& level = processor_.levels[nth];
        const double leaving = nth < missed.size() ? missed[nth] : 0;
        costs[block] += (arriving - leaving) *
                        (level.latency_s + further_bytes * level.read_s_per_byte) /
                        static_cast<double>(executions[block]);
        arriving = leaving;
      }
    }
    return costs;
  }

  // The first division and the first other operation of an interval each take their whole latency.
  [[nodiscard]] double added_seconds(const Work& work) const override {
    bool operates = false;
    bool divides = false;
    for (const Count& record : work.records) {
      const Program::Block& block = profile_.program().blocks()[record.key >> 1];
      operates |= block.operations > block.divisions;
      divides |= block.divisions > 0;
    }
    const auto first = [&](bool occurs, const OperationCost& cost) {
      return occurs ? cost.latency_s - each(cost) : 0;
    };
    return first(operates, processor_.operation) +
           first(divides, processor_.cost(hooks::Kind::kDivision));
  }

 private:
  [[nodiscard]] double each(const OperationCost& cost) const {
    return processor_.latency_bound ? cost.latency_s : cost.interval_s;
  }

  const Processor& processor_;
  const Profile& profile_;
};

}  // namespace foretrace
