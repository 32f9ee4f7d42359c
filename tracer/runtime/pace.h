// Measures how fast a thread's core is at the moment, by the time of a fixed loop.
//
// The loop keeps all integer units busy and touches no memory. So it slows down with the clock, on
// a smaller core, and while the core's other hardware thread runs, even for another virtual
// machine.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "tracer/runtime/clock.h"

namespace foretrace::runtime {

class Pace {
 public:
  // Returns the calling thread's meter.
  static Pace& own() {
    [[gnu::tls_model("initial-exec")]] static thread_local constinit Pace pace;
    return pace;
  }

  // Takes about a microsecond. A signal handler may call this.
  void measure() {
    // An interrupt spoils only one of the two.
    sum_ns_ += std::min(loop_ns(), loop_ns());
    ++count_;
  }

  // Returns the loop's mean time since the last call, or 0 if it was not measured.
  uint64_t take() { return portion(std::exchange(sum_ns_, 0), 1, std::exchange(count_, 0)); }

 private:
  [[gnu::noinline]] static uint64_t loop_ns() {
    constexpr uint64_t kRounds = 800;
    const uint64_t from_ns = now_ns();
    uint64_t a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0,
             h = 0;  // NOLINT(*-isolate-declaration)
#pragma GCC unroll 4
    for (uint64_t round = 0; round < kRounds; ++round) {
      a += from_ns, b ^= from_ns, c += from_ns, d ^= from_ns;
      e += from_ns, f ^= from_ns, g += from_ns, h ^= from_ns;
      asm volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h));
    }
    return now_ns() - from_ns;
  }

  uint64_t sum_ns_ = 0;
  uint64_t count_ = 0;
};

}  // namespace foretrace::runtime
