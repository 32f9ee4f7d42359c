// Turns the calling contexts that Score-P writes with unwinding into regions entered and left.
//
// Each event names a whole path of regions. Its unwind distance, less one, is how many of the
// innermost are entered anew, even if the last path had them too.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "replay/readers/otf2/event.h"
#include "replay/readers/timeline.h"

namespace foretrace::otf2 {

class CallPaths {
 public:
  CallPaths(const Event& event, Timeline& timeline) : event_(event), timeline_(timeline) {}

  // MPI's own regions are passed over: a sample that meets one does not make it a call.
  void move_to(Time time, OTF2_CallingContextRef context, uint32_t distance) {
    const Definitions& definitions = event_.definitions;
    next_.clear();
    for (; context != OTF2_UNDEFINED_CALLING_CONTEXT; context = parent_of(context)) {
      if (next_.size() > definitions.contexts.size()) fail("a calling context is its own parent");
      next_.push_back(event_.region(event_.region_of(context)).profile);
    }
    std::ranges::reverse(next_);
    const size_t anew = std::min<size_t>(std::max(distance, 1U) - 1, next_.size());
    const auto common =
        static_cast<size_t>(std::ranges::mismatch(path_, next_).in1 - path_.begin());
    while (path_.size() > std::min(common, next_.size() - anew)) leave(time);
    while (path_.size() < next_.size()) {
      path_.push_back(next_[path_.size()]);
      if (path_.back() != 0) timeline_.regions().enter(time, path_.back());
    }
  }

  // The innermost region.
  void leave(Time time) {
    if (path_.empty()) return;
    if (path_.back() != 0) timeline_.regions().leave(time, path_.back());
    path_.pop_back();
  }

 private:
  [[nodiscard]] OTF2_CallingContextRef parent_of(OTF2_CallingContextRef context) const {
    return event_.definitions.parent_contexts.at(context);
  }

  const Event& event_;
  Timeline& timeline_;
  std::vector<uint32_t> path_, next_;  // in Import::regions, outermost first
};

}  // namespace foretrace::otf2
