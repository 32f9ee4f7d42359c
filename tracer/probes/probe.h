// What the probes share. Each returns the seconds that one of its operations takes.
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

// Makes the compiler compute the value into a register, and forget what it knew of it.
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
#pragma GCC unroll 64
  for (int nth = 0; nth < kTimes; ++nth) body(nth);
}

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// `run(rounds)` does `each` operations a round. The timed run is long enough to take in the short
// spells in which a core's other thread is busy, as a program does.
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
