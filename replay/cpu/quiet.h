// Takes the host's noise out of measured compute intervals, where no block counts tell it apart.
//
// Noise does not stay with a rank. So the threads that are equally often between the same two calls
// share the time of each such visit, in proportion to their factors. A thread's factor is its time
// over the median thread's, and counts as 1 unless chance cannot explain it:
//
// - it differs by over 5 %, and eight stretches of the run agree on that (Student's t, at 99 %); or
// - in one stretch, it differs by over 25 %.
//
// Times are first divided by the slowness of their cores (core_speed.h), and a factor within the
// error of that step counts as 1 too.
//
// Intervals that differ by a factor of over 2.5 are no noise if they make up much of the time, as
// where ranks take turns. Nothing is then changed. A rare one keeps its length if it is long.
// First of all, a thread with no more page faults than the others loses what slow faults may have
// added to its time.
#pragma once

#include "replay/ops/op_reader.h"
#include "replay/ops/retiming.h"

namespace foretrace {

// Returns the intervals of `retiming` without noise, or those of `ops` if it is null.
Retiming without_noise(const Ops& ops, const Retiming* retiming);

}  // namespace foretrace
