// Gives one thread the time of CLOCK_MONOTONIC at less than half the cost of clock_gettime.
//
// If the kernel's clock is based on the processor's cycle counter (TSC), this clock extrapolates
// from that counter for a fraction of a millisecond after each real reading. The frequent real
// readings keep it from drifting.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "tracer/format/system_file.h"
#include "tracer/runtime/clock.h"

namespace foretrace::runtime {

class FastClock {
 public:
  // Returns the current time, which is never earlier than the last time returned.
  uint64_t now() { return at_least(exact()); }
  // Returns the later of `time_ns` and the last time returned. now() will return no earlier time
  // from then on.
  uint64_t at_least(uint64_t time_ns) { return last_ = std::max(last_, time_ns); }

  uint64_t exact() {
    const uint64_t passed = cycles() - anchor_.cycles;
    return passed < reach_ ? anchor_.ns + (passed * rate_ >> kFractionBits) : read();
  }

 private:
  struct Reading {
    uint64_t cycles = 0;
    uint64_t ns = 0;
  };

  static constexpr uint64_t kReachCycles = 1 << 20;
  // A clock reading that took more cycles than this was interrupted, and is not extrapolated from.
  static constexpr uint64_t kReadingCycles = 512;
  static constexpr int kFractionBits = 32;

  static uint64_t cycles() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }

  static bool kernel_trusts_cycles() {
    std::string name;
    system_file("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> name;
    return name == "tsc";
  }

  [[gnu::noinline]] uint64_t read() {
    static const bool is_trusted = kernel_trusts_cycles();
    const uint64_t before = cycles();
    anchor_ = {before, now_ns()};
    reach_ = 0;
    if (!is_trusted) return anchor_.ns;
    const uint64_t took = cycles() - before;
    if (took > kReadingCycles) return anchor_.ns;
    anchor_.cycles += took / 2;
    // The counter's rate is measured over a span that is much longer than one extrapolation, but
    // short enough to follow the kernel's adjustments of its clock.
    const uint64_t span = anchor_.cycles - earlier_.cycles;
    if (span > 16 * kReachCycles) {
      if (earlier_.ns != 0)
        rate_ = portion(uint64_t{1} << kFractionBits, anchor_.ns - earlier_.ns, span);
      earlier_ = anchor_;
    }
    if (rate_ != 0) reach_ = kReachCycles;
    return anchor_.ns;
  }

  Reading anchor_, earlier_;
  uint64_t reach_ = 0;
  uint64_t rate_ = 0;  // nanoseconds per cycle, in fixed point with kFractionBits
  uint64_t last_ = 0;
};

}  // namespace foretrace::runtime
