// What the compute models have in common: they price each block of each thread.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "replay/cpu/processor.h"
#include "replay/memory/profile.h"

namespace foretrace {

// A processor, the profiles for its lines and its pages, and the ranks on each rank's node.
struct ComputeHost {
  Processor processor;
  const Profile* lines = nullptr;
  const Profile* pages = nullptr;  // null without a TLB
  std::vector<uint32_t> ranks_on_node;
  // The identities of blocks that `overlap` prices as if they went through memory in order.
  std::set<uint64_t> in_order = {};
};

class ComputeModel {
 public:
  virtual ~ComputeModel() = default;

  // The mean seconds of one execution of each block of the program.
  virtual std::vector<double> block_costs(Rank rank, uint32_t thread, uint64_t busy_cores) = 0;
  // What a thread's work in an interval takes besides.
  [[nodiscard]] virtual double added_seconds(const Work& work) const = 0;
};

}  // namespace foretrace
