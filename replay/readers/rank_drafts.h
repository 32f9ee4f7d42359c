// Completes one rank's operations. That needs nothing from other ranks, so ranks can be completed
// side by side.
#pragma once

#include <span>
#include <vector>

#include "replay/readers/resolve.h"
#include "replay/readers/timeline.h"

namespace foretrace {

// A rank's operations, which point into its timelines, and what the whole trace needs to know of
// it.
struct RankDrafts {
  std::vector<DraftThread> threads;  // empty if the rank has no events
  Time start{};
  Time end{};
  Time origin{};    // from which the rank's times count
  Time selected{};  // the time that the rank spends in the imported part
  bool is_finalised = false;
  bool is_switched = false;
  bool is_cut = false;
  std::vector<uint32_t> shared_groups;
  Surplus surplus;

  void give_memory_to(Import& import) {
    if (threads.empty()) return;
    import.spare_drafts = std::move(threads.front().drafts);
    import.spare_drafts.clear();
  }
};

// `threads` starts with the rank's main thread, and `accelerated` holds the intervals in which the
// rank's accelerators were busy.
RankDrafts finish_rank(Rank number, std::span<Timeline> threads, const Intervals& accelerated,
                       const Insertions& insertions, Import& import);

}  // namespace foretrace
