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

// Holds what the timing run shows of the same interval.
struct TimedLengths {
  double wall_s;
  double measured_s;      // without the time spent waiting for a core
  double modelled_share;  // the model's time for the memory run's work, over `measured_s`
};

inline bool lost_core(const TimedLengths& timed) { return timed.measured_s < 0.9 * timed.wall_s; }

// Returns true if the memory run clearly did less work. Emulation leaves the program no time of its
// own, but it is at least three times as slow, so the model can tell.
inline bool did_less(const TracedTimes& traced, const TimedLengths& timed) {
  constexpr double kLeastSlowdown = 3;
  if (traced.program_s == 0) return timed.modelled_share < 1 / kLeastSlowdown;
  // Whatever takes a thread's core also slows it while it has one.
  return traced.program_s < (lost_core(timed) ? 0.5 : 0.9) * timed.measured_s;
}

// Returns true if the interval ends at a wall-clock deadline.
inline bool follows_clock(const TracedTimes& traced, const TimedLengths& timed, bool is_crowded) {
  constexpr double kSignificantShare = 0.1;
  // Both runs may have lost their core for about equally long, as for one turn of the scheduler.
  constexpr double kFewTurnsS = 0.02;
  constexpr double kOneTurnS = 0.001;
  if (is_crowded && (timed.wall_s < kFewTurnsS || timed.measured_s < kOneTurnS)) return false;
  const double apart_s = std::abs(traced.program_s + traced.recorder_s - timed.wall_s);
  if (traced.recorder_s <= kSignificantShare * timed.wall_s ||
      apart_s >= kSignificantShare * traced.recorder_s) {
    return false;
  }
  // A busy host can slow the timing run about as much as the recorder slows the memory run, but the
  // two lengths then seldom agree this closely.
  constexpr double kCloseAgreement = 0.01;
  return did_less(traced, timed) || (!lost_core(timed) && apart_s < kCloseAgreement * timed.wall_s);
}

// Returns a lower bound on the timing run's work in an interval, as a multiple of the memory run's
// work. `running_s` is how long the interval ran in the timing run.
inline double more_work(const TracedTimes& traced, double running_s) {
  return traced.program_s > 0 ? std::max(running_s / traced.program_s, 1.0) : 1;
}

}  // namespace foretrace
