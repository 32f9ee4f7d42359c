// Measures, in a few hundredths of a second, the two figures of a host that matter most and that
// the system does not report: a busy core's real clock, and its memory bandwidth.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>

namespace foretrace::host {

double shortest_seconds(int tries, const auto& work) {
  std::chrono::duration<double> shortest(1e9);
  for (; tries > 0; --tries) {
    const auto start = std::chrono::steady_clock::now();
    work();
    shortest = std::min<decltype(shortest)>(shortest, std::chrono::steady_clock::now() - start);
  }
  return shortest.count();
}

// An addition of two registers takes one cycle on every server core.
inline double measured_clock_hz() {
  constexpr int kAdditions = 1 << 20;
  return kAdditions / shortest_seconds(20, [] {
           uint64_t sum = 0;
           uint64_t step = 1;
           asm volatile("" : "+r"(step));
#pragma GCC unroll 16
           for (int nth = 0; nth < kAdditions; ++nth) asm volatile("" : "+r"(sum += step));
         });
}

// Returns the bytes per second at which one core reads this many, or 0 if they cannot be had.
inline double measured_bandwidth(size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return 0;
  madvise(data, bytes, MADV_HUGEPAGE);
  std::memset(data, 1, bytes);
  const double seconds = shortest_seconds(2, [&] {
    const void* found = std::memchr(data, 0, bytes);
    asm volatile("" : "+r"(found) : : "memory");
  });
  munmap(data, bytes);
  return static_cast<double>(bytes) / seconds;
}

}  // namespace foretrace::host
