// The types and limits of times, byte counts and bandwidths.
#pragma once

#include <chrono>
#include <cmath>
#include <compare>
#include <cstdint>
#include <limits>

#include "base/error.h"

namespace foretrace {

using Time = std::chrono::duration<int64_t, std::pico>;
using ShortTime = std::chrono::duration<uint32_t, std::pico>;  // up to 4 ms
using Bytes = uint64_t;
using Rank = uint32_t;
using Node = uint32_t;

// The longest allowed time, about 13 days. Seven such times can be added without overflow.
inline constexpr Time kLongestTime{int64_t{1} << 60};
inline constexpr Time kNever = Time::max();
inline constexpr Bytes kLargestMessage = Bytes{1} << 48;

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_long_time() {
  fail("a time exceeds the limit of 13 days; check the trace's clock and the machine's units");
}

inline Time checked(Time time) {
  if (time > kLongestTime) refuse_long_time();
  return time;
}

inline Time from_picoseconds(double picoseconds) {
  if (!(picoseconds <= static_cast<double>(kLongestTime.count()))) refuse_long_time();
  return Time{std::llrint(picoseconds)};
}

inline Time from_seconds(double seconds) { return from_picoseconds(seconds * 1e12); }
inline double to_seconds(Time time) { return static_cast<double>(time.count()) / 1e12; }
inline Time scaled(Time time, double factor) {
  return factor == 1.0 ? time : from_picoseconds(static_cast<double>(time.count()) * factor);
}

// Returns a count of a shortened run for the whole run, which is `repeats` times as long.
inline uint64_t repeated(uint64_t count, double repeats) {
  const double whole = static_cast<double>(count) * repeats;
  if (whole >= 0x1p63) fail("a total of the run exceeds the limit of 2^63; check the sizes");
  return repeats == 1.0 ? count : std::llround(whole);
}

// Adds to a byte total, and fails if the total no longer fits the signed columns of result tables.
inline void add_bytes(Bytes& total, Bytes more) {
  total += more;
  if (total >> 63 != 0) fail("a total of bytes exceeds the limit of 2^63; check the sizes");
}

struct Bandwidth {
  double bytes_per_ps = std::numeric_limits<double>::infinity();

  static Bandwidth per_second(double bytes) { return {bytes / 1e12}; }
  [[nodiscard]] bool is_limited() const { return std::isfinite(bytes_per_ps); }
  auto operator<=>(const Bandwidth&) const = default;
};

inline Time operator/(Bytes bytes, Bandwidth bandwidth) {
  return from_picoseconds(static_cast<double>(bytes) / bandwidth.bytes_per_ps);
}

}  // namespace foretrace
