// Lets Ctrl-C stop a long native loop.
#pragma once

#include <cstdint>

namespace foretrace {

// Throws if the user has asked to stop. The Python module sets it.
inline void (*interrupt_check)() = [] {};
// True in the core's own threads, which may not call Python.
inline thread_local bool is_worker = false;

inline void check_interrupt() {
  if (!is_worker) interrupt_check();
}

class InterruptPoll {
 public:
  void operator()(uint64_t work = 1) {
    done_ += work;
    if (done_ < kWorkBetweenChecks) return;
    done_ = 0;
    check_interrupt();
  }

 private:
  static constexpr uint64_t kWorkBetweenChecks = 1 << 16;
  uint64_t done_ = 0;
};

}  // namespace foretrace
