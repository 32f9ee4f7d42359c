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

// By how much one time is longer or later than another, or else 0.
inline uint64_t excess(uint64_t time_ns, uint64_t over_ns) {
  return time_ns > over_ns ? time_ns - over_ns : 0;
}

// amount * part / whole. Floating point would raise the program's flag for an inexact result.
inline uint64_t portion(uint64_t amount, uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<uint64_t>(__uint128_t{amount} * part / whole);
}

inline uint64_t thread_cpu_ns() { return now_ns(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace foretrace::runtime
