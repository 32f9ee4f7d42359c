// The clock of all recorded timestamps, and the CPU clock.
#pragma once

#include <cstdint>
#include <ctime>

namespace foretrace::runtime {

inline uint64_t now_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

inline uint64_t thread_cpu_ns() { return now_ns(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace foretrace::runtime
