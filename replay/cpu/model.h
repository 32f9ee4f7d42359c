// This is the interface of the compute models, which give a cost to each basic block of each
// thread.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "replay/cpu/excerpt_study.h"
#include "replay/cpu/processor.h"
#include "replay/memory/profile.h"

namespace foretrace {

enum class Remedy : uint8_t {
  kInOrder,      // the block accesses memory sequentially
  kHalfTraffic,  // the last cache serves half of what its streams took from the memory
  kFourChains,   // its loop works on four independent chains of floating-point operations at once
};

// Holds a compute model's inputs: the processor, the reuse profiles for its cache-line size and for
// pages, and the number of ranks on each rank's node.
struct ComputeHost {
  Processor processor;
  const Profile* lines = nullptr;
  const Profile* pages = nullptr;  // null if the model uses no TLB
  std::vector<uint32_t> ranks_on_node;
  ExcerptStudies* studies = nullptr;  // of `lines`
  // False if the timing run has counted the page faults, so that the memory run's do not count.
  bool counts_faults = true;
  // If true, blocks are timed on fewer runs. That is enough for the ends of a range.
  bool is_rough = false;
  // The `overlap` model times the blocks with these identities as if they had a remedy.
  std::map<Remedy, std::set<uint64_t>> remedies = {};
  // If there are any, `overlap` takes these seconds for one execution of each block on any thread.
  std::map<uint64_t, double> prices = {};
};

class ComputeModel {
 public:
  virtual ~ComputeModel() = default;

  // Returns, for each block of the program, the mean seconds of one execution. It may be called for
  // several threads at once.
  virtual std::vector<double> block_costs(Rank rank, uint32_t thread, uint64_t busy_cores) = 0;
  // Returns the seconds that a thread's work in an interval takes on top of its block costs.
  [[nodiscard]] virtual double added_seconds(const Work& work) const = 0;
  // Returns the seconds that one barrier of so many threads takes.
  [[nodiscard]] virtual double barrier_seconds(size_t /*threads*/) const { return 0; }
};

}  // namespace foretrace
