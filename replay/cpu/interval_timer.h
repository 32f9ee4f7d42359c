// Times the memory run's compute intervals with a compute model.
//
// Threads that run the same loops are a team, as in OpenMP. They wait for each other at the end of
// each loop nest, and for the first thread while it works alone. So their interval is the sum, over
// the nests, of the slowest thread's time. Other threads run side by side, and their interval lasts
// as long as the slowest of them.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "replay/cpu/amm.h"
#include "replay/cpu/overlap.h"
#include "replay/cpu/team_barriers.h"
#include "replay/support/interrupt.h"
#include "replay/support/registry.h"

namespace foretrace {

struct ComputeModelKind {
  const char* name;
  const char* blind_spots;  // a sentence on the model's limits, for a result's assumptions
  std::unique_ptr<ComputeModel> (*make)(const ComputeHost& host);
};

template <class Model>
std::unique_ptr<ComputeModel> make_compute_model(const ComputeHost& host) {
  return std::make_unique<Model>(host);
}

inline const Registration<ComputeModelKind> kComputeModels{
    {"amm",
     "The model covers caches and clock rates, but not prefetching or out-of-order execution.",
     make_compute_model<Amm>},
    {"overlap", "The model leaves out the instruction cache, and coherence between threads.",
     make_compute_model<Overlap>},
};

class IntervalTimer {
 public:
  IntervalTimer(const std::string& model, const ComputeHost& host);

  struct Seconds {
    double slowest = 0;
    double all = 0;
  };
  // An interval without its block counts.
  struct Timed {
    uint32_t caller;
    uint32_t after;
    uint32_t before;
    uint64_t program_ns;
    uint64_t recorder_ns;
    Seconds seconds;
  };
  struct TimedRank {
    std::vector<Timed> intervals;
    bool ran_traced_code = false;
    bool is_binary = false;
    uint64_t most_busy_cores = 0;
    std::vector<double> block_seconds;
  };
  // Ranks must be asked for in ascending order. The result lasts until the next call.
  const TimedRank& of(Rank rank);

  [[nodiscard]] const Profile& profile() const { return *host_.lines; }
  // Both values cover all ranks that have been timed so far.
  [[nodiscard]] uint64_t most_busy_cores() const { return most_busy_cores_; }
  [[nodiscard]] const std::vector<double>& block_seconds() const { return block_seconds_; }

 private:
  // Costs are by thread and number of busy cores.
  using Costs = std::map<std::pair<ThreadId, uint64_t>, std::vector<double>>;

  [[nodiscard]] uint64_t busy_cores(Rank rank, const Interval& interval) const;
  void model_ranks(Rank first);
  [[nodiscard]] TimedRank time_rank(Rank rank) const;
  Seconds seconds(Rank rank, const Interval& interval, TimedRank& totals) const;
  static double team_seconds(const std::vector<std::map<uint32_t, double>>& by_nest);

  const ComputeHost& host_;
  std::unique_ptr<ComputeModel> model_;
  TeamBarriers barriers_;
  // The outermost loop of each block. All blocks outside loops count as one nest.
  std::vector<uint32_t> nests_;
  // The costs for the ranks that were modelled last, which end before `modelled_end_`.
  Costs costs_;
  Rank modelled_end_ = 0;
  // As many ranks as the host has cores are timed at once.
  std::vector<TimedRank> timed_;
  Rank first_timed_ = 0;
  uint64_t most_busy_cores_ = 0;
  std::vector<double> block_seconds_;
};

}  // namespace foretrace
