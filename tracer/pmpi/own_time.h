// What the recorder still does for a call once it has read the clock for the call's end. Left
// alone, that time would pass for the program's work. So it is timed now and then, at each call
// site, and the end is stamped that much later.
#pragma once

#include <algorithm>
#include <cstdint>

namespace foretrace::pmpi {

class OwnTime {
 public:
  [[nodiscard]] uint64_t usual_ns() const { return usual_ns_; }

  // A prime, so as not to keep step with the program's loops.
  bool is_due() { return ++calls_ % 31 == 0; }

  // Steps towards the median, which an interrupt or a flush hardly moves.
  void note(uint64_t took_ns) {
    const uint64_t step = 2 + usual_ns_ / 8;
    usual_ns_ = std::clamp(took_ns, usual_ns_ - std::min(step, usual_ns_), usual_ns_ + step);
  }

 private:
  uint64_t usual_ns_ = 0;
  uint32_t calls_ = 0;
};

}  // namespace foretrace::pmpi
