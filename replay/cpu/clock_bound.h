// Compares the timing run with the memory run, to find compute intervals whose amount of work
// depends on the wall clock or on chance.
//
// The same work takes longer in the memory run, by at least the recorder's overhead. So if an
// interval lasted equally long in both runs despite a large overhead, it ends at a wall-clock
// deadline. If it was shorter in the memory run without the overhead, it did less work there.
#pragma once

#include <algorithm>
#include <cmath>

namespace foretrace {

// Holds the time that an interval of the memory run spent in the program and in the recorder. Both
// are 0 if the trace has no times.
struct TracedTimes {
  double program_s = 0;
  double recorder_s = 0;
};

// Returns true if the interval ends at a wall-clock deadline. `wall_s` is its length in the timing
// run, and `measured_s` is that length without the time spent waiting for a core.
inline bool follows_clock(const TracedTimes& traced, double wall_s, double measured_s,
                          bool is_crowded) {
  constexpr double kSignificantShare = 0.1;
  // A busy host can slow the timing run about as much as the recorder slows the memory run, but the
  // two lengths then seldom agree this closely.
  constexpr double kCloseAgreement = 0.01;
  const double apart_s = std::abs(traced.program_s + traced.recorder_s - wall_s);
  const bool did_less = traced.program_s < (1 - kSignificantShare) * measured_s;
  // Both runs may have lost their core for about equally long, as for one turn of the scheduler.
  constexpr double kFewTurnsS = 0.02;
  constexpr double kOneTurnS = 0.001;
  if (is_crowded && (wall_s < kFewTurnsS || measured_s < kOneTurnS)) return false;
  if (wall_s > 2 * measured_s && !did_less) return false;
  return traced.recorder_s > kSignificantShare * wall_s &&
         apart_s < kSignificantShare * traced.recorder_s &&
         (did_less || apart_s < kCloseAgreement * wall_s);
}

// Returns a lower bound on the timing run's work in an interval, as a multiple of the memory run's
// work. `running_s` is how long the interval ran in the timing run.
inline double more_work(const TracedTimes& traced, double running_s) {
  return traced.program_s > 0 ? std::max(running_s / traced.program_s, 1.0) : 1;
}

}  // namespace foretrace
