// What the two runs' times say of an interval whose work depends on the clock, or on chance.
//
// The same work takes longer in the memory run, by the recorder's time at least. So an interval
// that was no longer there, though the recorder took a good part of it, ends when the clock says
// so. And one whose own time was shorter there did less work.
#pragma once

#include <algorithm>
#include <cmath>

namespace foretrace {

// Of an interval in the memory run. Both are 0 in a trace that has no times.
struct TracedTimes {
  double program_s = 0;
  double recorder_s = 0;
};

// `wall_s` is the interval in the timing run, and `measured_s` that without the wait for a core.
inline bool follows_clock(const TracedTimes& traced, double wall_s, double measured_s) {
  constexpr double kGoodPart = 0.1;
  // Busy cores can slow the timing run by as much as the recorder does, but seldom as closely.
  constexpr double kBeyondChance = 0.01;
  const double apart_s = std::abs(traced.program_s + traced.recorder_s - wall_s);
  const bool did_less = traced.program_s < (1 - kGoodPart) * measured_s;
  return traced.recorder_s > kGoodPart * wall_s && apart_s < kGoodPart * traced.recorder_s &&
         (did_less || apart_s < kBeyondChance * wall_s);
}

// The timing run did at least so many times the memory run's work, if it ran for `running_s`.
inline double more_work(const TracedTimes& traced, double running_s) {
  return traced.program_s > 0 ? std::max(running_s / traced.program_s, 1.0) : 1;
}

}  // namespace foretrace
