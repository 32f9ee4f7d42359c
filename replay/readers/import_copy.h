// A copy of an Import, with which one thread reads some of the ranks. If the copies report to the
// original in the order of the ranks, the result does not depend on which copy read which rank.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "replay/readers/import.h"

namespace foretrace {

class ImportCopy {
 public:
  explicit ImportCopy(Import& original) : import(original), original_(original) {
    import.omissions = {};
  }

  // Passes on what reading one rank has found. Returns the original's number of each call.
  std::span<const uint32_t> report_rank() {
    original_.omissions += std::exchange(import.omissions, {});
    original_.uses_cpu_clock |= std::exchange(import.uses_cpu_clock, false);
    for (const CallName& call : std::span(import.calls.values()).subspan(calls_.size()))
      calls_.push_back(original_.calls(call));
    for (const RegionProfile& region : std::span(import.regions.profiles).subspan(regions_.size()))
      regions_.push_back(original_.regions.id(region.name));
    return calls_;
  }

  // Passes on the totals of the regions. Call it once, after the last rank.
  void report_regions() {
    for (size_t nth = 0; nth < regions_.size(); ++nth) {
      const RegionProfile& own = import.regions.profiles[nth];
      RegionProfile& all = original_.regions.profiles[regions_[nth]];
      all.visits += own.visits;
      all.exclusive_ns += own.exclusive_ns;
      all.mpi_ns += own.mpi_ns;
    }
  }

  Import import;

 private:
  Import& original_;
  std::vector<uint32_t> calls_, regions_;
};

}  // namespace foretrace
