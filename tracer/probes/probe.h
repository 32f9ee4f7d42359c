// Timing helpers for the microbenchmarks (probes). A probe returns the seconds per operation.
#pragma once

#include <chrono>
#include <cstdint>
#include <type_traits>

#define FORETRACE_PROBE extern "C" [[gnu::visibility("default")]] double

namespace foretrace::probes {

#if defined(__AVX512F__)
inline constexpr size_t kVectorBytes = 64;
#elif defined(__AVX__)
inline constexpr size_t kVectorBytes = 32;
#else
inline constexpr size_t kVectorBytes = 16;
#endif
using Vector = double __attribute__((vector_size(kVectorBytes)));

// Forces the compiler to compute `value` into a register, and to assume nothing about it
// afterwards.
template <class Value>
[[gnu::always_inline]] inline void keep(Value& value) {
  // NOLINTNEXTLINE(bugprone-branch-clone): the constraints differ.
  if constexpr (std::is_integral_v<Value> || std::is_pointer_v<Value>) {
    asm volatile("" : "+r"(value));
  } else {
#if defined(__x86_64__)
    asm volatile("" : "+x"(value));
#else
    asm volatile("" : "+w"(value));
#endif
  }
}

template <int kTimes, class Body>
[[gnu::always_inline]] inline void unrolled(const Body& body) {
#pragma GCC unroll 128
  for (int nth = 0; nth < kTimes; ++nth) body(nth);
}

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Returns the seconds per operation, where `run(rounds)` performs `each` operations per round. The
// timed run is long enough to include short periods in which the core's other hardware thread is
// busy, as a real program's run does.
template <class Run>
double seconds_each(double each, const Run& run, double timed_s = 12e-3) {
  for (uint64_t rounds = 1;; rounds *= 2) {
    const double seconds = seconds_of([&] { run(rounds); });
    if (seconds < timed_s / 16) continue;
    rounds = static_cast<uint64_t>(static_cast<double>(rounds) * timed_s / seconds) + 1;
    return seconds_of([&] { run(rounds); }) / static_cast<double>(rounds) / each;
  }
}

}  // namespace foretrace::probes
