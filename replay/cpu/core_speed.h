// Estimates how much of a difference between threads' times came from their cores' speeds.
//
// The recorder times a fixed loop, the pace. The model for a thread's time in a visit is
//
//   time = thread's work × visit's work × pace ^ sensitivity
//
// The sensitivity is fitted from how the threads' times and paces move against each other during
// the run, so a steady difference between threads cannot affect it. One pace is a noisy measurement
// of its visit, which would bias a plain regression toward 0. The paces of the neighbouring visits
// therefore serve as an instrumental variable.
#pragma once

#include <vector>

namespace foretrace {

// Values by thread, and then by visit.
using ByVisit = std::vector<std::vector<double>>;

// An exponent and its bounds. `best` is 0 unless the run shows an effect.
struct Sensitivity {
  double least = 0;
  double best = 0;
  double most = 0;
};

// Both arguments are logarithms.
Sensitivity sensitivity_to_pace(ByVisit times, ByVisit paces);

}  // namespace foretrace
