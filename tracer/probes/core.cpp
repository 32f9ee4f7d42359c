// Measures the core's operations: their latency in one dependency chain, and their interval
// (reciprocal throughput) in many independent chains.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cmath>
#include <random>
#include <string_view>
#include <vector>

#include "tracer/probes/probe.h"

namespace foretrace::probes {
namespace {

template <int kChains, class Value, class Operation>
double chains(Value first, Value other, const Operation& operation) {
  constexpr int kRepeats = 48 / kChains;
  return seconds_each(kRepeats * kChains, [=](uint64_t rounds) {
    std::array<Value, kChains> values;
    values.fill(first);
    Value operand = other;
    keep(operand);
    for (; rounds > 0; --rounds) {
      unrolled<kRepeats * kChains>([&](int nth) {
        Value value = operation(values[nth % kChains], operand, nth);
        keep(value);
        values[nth % kChains] = value;
      });
    }
  });
}

template <int kChains>
double operation(std::string_view name) {
  using Lanes = int32_t __attribute__((vector_size(16)));
  constexpr uint64_t kLarge = 0x123456789AB;
  const auto whole = [](auto step) { return chains<kChains, uint64_t>(kLarge, 3, step); };
  const auto real = [](auto step) { return chains<kChains>(1.2345, 1.0000000001, step); };
  if (name == "integer") return whole([](auto x, auto y, int) { return x + y; });
  if (name == "multiply") return whole([](auto x, auto y, int) { return x * y; });
  if (name == "integer_division")
    return whole([](auto x, auto y, int) { return (x | kLarge) / y; });
  if (name == "float_add") return real([](auto x, auto y, int) { return x + y; });
  if (name == "float_multiply") return real([](auto x, auto y, int) { return x * y; });
  if (name == "minimum") return real([](auto x, auto y, int) { return x < y ? x : y; });
  if (name == "fma") return real([](auto x, auto y, int) { return x * y + y; });
  if (name == "division") return real([](auto x, auto y, int) { return y / x; });
  if (name == "sqrt_add") return real([](auto x, auto y, int) { return std::sqrt(x + y); });
  if (name == "floats") return real([](auto x, auto y, int n) { return n % 2 ? x * y : x + y; });
  if (name == "vector") {
    return chains<kChains>(Lanes{1, 2, 3, 4}, Lanes{}, [](Lanes x, Lanes, int) {
      return __builtin_shufflevector(x, x, 1, 2, 3, 0);
    });
  }
  // The "convert" probe converts a double to an integer and back, so the time is halved.
  return real([](auto x, auto, int) {
           auto cut = static_cast<int64_t>(x);
           keep(cut);
           return static_cast<double>(cut);
         }) /
         2;
}

[[gnu::noinline]] void leaf() { asm volatile(""); }

template <class Body>
double loop(double each, const Body& body) {
  return seconds_each(each, [&](uint64_t rounds) {
    for (; rounds > 0; --rounds) body();
  });
}

alignas(64) std::array<volatile double, 256> cells;

// Times a libm function on arguments from 0.05 to 1.6, or up to 0.8 for asin and acos. With
// `is_chain`, each argument depends on the previous result through a multiplication and an
// addition, which the time includes.
template <class Real>
double library_function(const char* name, uint64_t is_chain) {
  using Function = Real (*)(Real, Real, Real*, Real*);
  // Floating-point and pointer arguments are passed in separate registers, so this one signature
  // can call every probed function.
  const auto call = reinterpret_cast<Function>(dlsym(RTLD_DEFAULT, name));
  const std::string_view word = name;
  const Real step = word == "asin" || word == "acos" ? 0.025 : 0.05;
  Real zero = 0;
  keep(zero);
  std::array<Real, 2> results{};
  Real last = 0;
  return loop(32, [&] {
    Real carried = last;
    for (int nth = 1; nth <= 32; ++nth) {
      const Real argument = is_chain != 0 ? nth * step + carried * zero : nth * step;
      carried = call(argument, 0.7, results.data(), &results[1]);
      if (word.size() == sizeof "sincos" - 1 && word[0] == 's') carried = results[0];
    }
    last = carried;
  });
}

}  // namespace

FORETRACE_PROBE operation_latency(const char* name) { return operation<1>(name); }
FORETRACE_PROBE operation_interval(const char* name) { return operation<12>(name); }
FORETRACE_PROBE vector_bytes() { return kVectorBytes; }

FORETRACE_PROBE load_interval() {
  return loop(32, [] {
    unrolled<32>([](int nth) {
      uint64_t value = *reinterpret_cast<volatile uint64_t*>(&cells[nth]);
      keep(value);
    });
  });
}

FORETRACE_PROBE float_load_interval() {
  return loop(32, [] {
    unrolled<32>([](int nth) {
      double value = cells[nth];
      keep(value);
    });
  });
}

// Returns the seconds per line of consecutive loads of 16 B, which start at `offset`.
FORETRACE_PROBE vector_loads(uint64_t offset) {
  using Pair = double __attribute__((vector_size(16), aligned(1)));
  return loop(8, [first = reinterpret_cast<volatile char*>(cells.data()) + offset] {
    unrolled<32>([&](ptrdiff_t nth) {
      Pair value = *reinterpret_cast<volatile Pair*>(first + 16 * nth);
      keep(value);
    });
  });
}

// Times a floating-point load plus the conversion of its value into the index of the next load.
FORETRACE_PROBE float_chase() {
  alignas(64) static const std::array<volatile double, 1> kNext{};
  int64_t index = 0;
  return loop(16, [&] {
    int64_t own = index;
    unrolled<16>([&](int) {
      keep(own);
      own = static_cast<int64_t>(kNext.data()[own]);
    });
    index = own;
  });
}

FORETRACE_PROBE store_interval() {
  return loop(32, [value = 1.0 + cells[0]] { unrolled<32>([&](int nth) { cells[nth] = value; }); });
}

FORETRACE_PROBE masked_store_interval() {
#if defined(__AVX__)
  return loop(8, [] {
    unrolled<8>([](int) {
      asm volatile("vmaskmovpd %t0, %t0, (%1)" : : "x"(-1.0), "r"(cells.data()) : "memory");
    });
  });
#else
  return store_interval();
#endif
}

// Times integer accesses, of which either one in three or two in five are stores.
FORETRACE_PROBE loads_and_stores(uint64_t stores) {
  const auto mix = []<int kOf>(std::integral_constant<int, kOf>) {
    return loop(30, [] {
      unrolled<30>([](int nth) {
        auto* const words = reinterpret_cast<volatile uint64_t*>(cells.data());
        if (nth % kOf % 2 == 1) {
          words[nth % 8] = 0;
        } else {
          uint64_t value = words[8 + nth];
          keep(value);
        }
      });
    });
  };
  return stores == 1 ? mix(std::integral_constant<int, 3>())
                     : mix(std::integral_constant<int, 5>());
}

FORETRACE_PROBE line_interval() {
  return loop(32,
              [value = 1.0 + cells[0]] { unrolled<32>([&](int nth) { cells[8 * nth] = value; }); });
}

// Times stores that take turns among 2, 4, 8 or 12 lines.
FORETRACE_PROBE stores_in_turn(uint64_t lines) {
  const auto among = []<int kLines>(std::integral_constant<int, kLines>) {
    return loop(24, [value = 1.0 + cells[0]] {
      unrolled<24>([&](int nth) { cells[8 * (nth % kLines)] = value; });
    });
  };
  if (lines == 2) return among(std::integral_constant<int, 2>());
  if (lines == 4) return among(std::integral_constant<int, 4>());
  if (lines == 8) return among(std::integral_constant<int, 8>());
  return among(std::integral_constant<int, 12>());
}

// Times store-to-load forwarding: a store, a load of the stored value, and an addition.
FORETRACE_PROBE forwarding() {
  return loop(16, [] { unrolled<16>([](int nth) { cells[nth % 2] = cells[1 - nth % 2] + 1; }); });
}

// Times the same for an integer at a fixed offset from a register, as a spilled value is. Some
// cores pass such a value on with no delay.
FORETRACE_PROBE integer_forwarding() {
  return seconds_each(16, [](uint64_t rounds) {
    volatile uint64_t spilled = 0;
    uint64_t step = 1;
    keep(step);
    for (; rounds > 0; --rounds) unrolled<16>([&](int) { spilled = spilled + step; });
  });
}

// Times dispatch with a mix of loads, integer and floating-point operations, so that no single kind
// of execution unit is the bottleneck.
FORETRACE_PROBE dispatch_interval() {
  return seconds_each(12 * 4, [](uint64_t rounds) {
    double real = 1;
    // Long addresses would take more room in the µop cache.
    auto* words = reinterpret_cast<volatile uint64_t*>(cells.data());
    asm("" : "+r"(words));
    for (; rounds > 0; --rounds) {
      unrolled<12>([&](int nth) {
        uint64_t loaded = words[nth];
        keep(loaded);
        keep(loaded ^= rounds);
        keep(loaded += rounds);
        keep(real);
        double made = nth % 2 ? real * real : real + real;
        keep(made);
      });
    }
  });
}

// Times one multiplication in dependency chains of `length`. With `starts_anew`, each chain is
// independent of the previous chain, and overlaps with as much of it as the core can look ahead.
FORETRACE_PROBE chain_link(uint64_t length, uint64_t starts_anew) {
  return seconds_each(static_cast<double>(length), [=](uint64_t rounds) {
    double factor = 1;
    keep(factor);
    double value = factor;
    for (; rounds > 0; --rounds) {
      if (starts_anew != 0) keep(value = factor);
      for (uint64_t done = 0; done < length; done += 32)
        unrolled<32>([&](int) { keep(value *= factor); });
    }
  });
}

FORETRACE_PROBE jump_interval() {
  return loop(1, [] { asm volatile(""); });
}

// Times the same for a loop that reaches into a second line of machine code.
FORETRACE_PROBE two_line_interval() {
#if defined(__x86_64__)
  return seconds_each(1, [](uint64_t rounds) {
    asm volatile(".p2align 6; .skip 61, 0x90; 1: dec %0; jnz 1b" : "+r"(rounds));
  });
#else
  return jump_interval();
#endif
}

// Times the same for a loop with a second taken jump.
FORETRACE_PROBE two_jump_interval() {
#if defined(__x86_64__)
  return seconds_each(1, [](uint64_t rounds) {
    asm volatile(".p2align 6; 1: jmp 2f; .skip 14; 2: dec %0; jnz 1b" : "+r"(rounds));
  });
#else
  return 2 * jump_interval();
#endif
}

// Times a loop of 12 µops in one line of machine code, or of 13.
FORETRACE_PROBE dense_loop(uint64_t is_longer) {
#if defined(__x86_64__)
  const auto with = []<int kCopies>(std::integral_constant<int, kCopies>) {
    return seconds_each(1, [](uint64_t rounds) {
      asm volatile(".p2align 6; 1: .rept %c1; mov %%rsp, %%rax; .endr; dec %0; jnz 1b"
                   : "+r"(rounds)
                   : "i"(kCopies)
                   : "rax");
    });
  };
  return is_longer != 0 ? with(std::integral_constant<int, 12>())
                        : with(std::integral_constant<int, 11>());
#else
  return jump_interval();
#endif
}

// Times the two atomic updates that take and release a lock, and returns their mean.
FORETRACE_PROBE atomic_interval() {
  static std::atomic<int> lock;
  return loop(2, [] {
    int open = 0;
    lock.compare_exchange_strong(open, 1);
    lock.exchange(0);
  });
}

FORETRACE_PROBE call_interval() {
  return loop(4, [] { unrolled<4>([](int) { leaf(); }); });
}

// Times a branch on a loaded value. The branch goes either way at random if `is_random` is set, and
// always the same way otherwise.
FORETRACE_PROBE branch(uint64_t is_random) {
  std::vector<uint8_t> ways(1 << 18);
  std::mt19937 generator(1);
  for (uint8_t& way : ways) way = generator() % 2 * is_random;
  return loop(static_cast<double>(ways.size()), [&] {
    for (const uint8_t way : ways) {
      if (way != 0) asm volatile("nop");
    }
  });
}

FORETRACE_PROBE function(const char* name, uint64_t is_chain) {
  const std::string_view word = name;
  return word.ends_with('f') && word != "erf" ? library_function<float>(name, is_chain)
                                              : library_function<double>(name, is_chain);
}

}  // namespace foretrace::probes
