// The clock of all recorded timestamps.
#pragma once

#include <cstdint>
#include <ctime>

namespace foretrace::runtime {

inline uint64_t now_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

}  // namespace foretrace::runtime
