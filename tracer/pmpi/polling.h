// Folds the unsuccessful polls of a waiting loop into one call, so that the loop stays small.
#pragma once

#include <cstdint>

#include "tracer/runtime/clock.h"
#include "tracer/runtime/core_meter.h"

namespace foretrace::pmpi {

struct PollingLoop {
  uint64_t polls = 0;  // 0 outside a loop
  uint64_t gaps_ns = 0;
  uint64_t wait_ns = 0;  // for a core, in the polls and between them
  uint64_t left_ns = 0;
  uint32_t region = 0;
  uint32_t site = 0;
  bool has_several_sites = false;
  bool lost_core = false;  // in the last poll

  // Whether the thread only went round the loop or slept since the last poll. `work_ns` is that
  // gap by the recording's clock, without the wait for a core.
  [[nodiscard]] bool idled(uint64_t entered_ns, uint64_t work_ns,
                           const runtime::CoreUse& use) const {
    if (work_ns < (lost_core ? kColdLoopOverheadNs : kLoopOverheadNs)) return true;
    const uint64_t awake_ns = runtime::excess(entered_ns - left_ns, use.wait_ns + use.asleep_ns);
    if (use.asleep_ns > 0 && use.asleep_ns + use.wait_ns > awake_ns)
      return awake_ns < kSleepOverheadNs;
    return use.wait_ns > awake_ns && awake_ns < runtime::CoreMeter::kShortNs;
  }

 private:
  static constexpr uint64_t kLoopOverheadNs = 1000;
  // After another process has had the caches.
  static constexpr uint64_t kColdLoopOverheadNs = 10'000;
  static constexpr uint64_t kSleepOverheadNs = 100'000;
};

}  // namespace foretrace::pmpi
