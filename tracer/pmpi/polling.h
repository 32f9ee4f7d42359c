// Folds the unsuccessful polls of a waiting loop into one call, so that the loop stays small.
#pragma once

#include <algorithm>
#include <cstdint>

#include "tracer/runtime/clock.h"

namespace foretrace::pmpi {

struct PollingLoop {
  uint64_t polls = 0;  // 0 outside a loop
  uint64_t gaps_ns = 0;
  uint64_t left_ns = 0;
  uint32_t region = 0;
  uint32_t site = 0;
  bool has_several_sites = false;

  // The thread's time off the CPU is measured from here.
  void mark() { off_cpu_ns_ = off_cpu_now(); }

  // Whether the thread only went round the loop or slept since the last poll. `work_ns` is that
  // gap by the recording's clock.
  bool idled(uint64_t entered_ns, uint64_t work_ns) {
    if (work_ns < kLoopOverheadNs) return true;
    const uint64_t gap_ns = entered_ns - left_ns;
    const uint64_t before = off_cpu_ns_;
    mark();
    const auto passed = static_cast<int64_t>(off_cpu_ns_ - before);
    const uint64_t slept_ns = std::min<uint64_t>(std::max<int64_t>(passed, 0), gap_ns);
    return 2 * slept_ns > gap_ns && gap_ns - slept_ns < kSleepOverheadNs;
  }

 private:
  static constexpr uint64_t kLoopOverheadNs = 1000;
  static constexpr uint64_t kSleepOverheadNs = 100'000;

  static uint64_t off_cpu_now() { return runtime::now_ns() - runtime::thread_cpu_ns(); }

  uint64_t off_cpu_ns_ = 0;
};

}  // namespace foretrace::pmpi
