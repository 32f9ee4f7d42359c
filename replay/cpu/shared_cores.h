// Threads and ranks that outnumber a node's cores share the cores equally.
//
// While n threads compute on a node of c cores, each thread takes max(1, n / c) times as long. A
// first replay, in which every thread has a core, shows which threads compute at the same time.
// Each interval then grows by the integral of max(1, n / c) - 1 over its time in that replay. For
// example, two ranks start 10 ms and 4 ms of work together on one core. They overlap for 4 ms, and
// so take 14 ms and 8 ms.
//
// A thread that sleeps or waits in MPI uses no core. Sleep is assumed to come at an interval's end.
//
// Left out: MPI's own CPU time, context switches, and overlaps that arise only because this node
// slows down while a sleep or another node does not.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "replay/cpu/retime.h"
#include "replay/history/history.h"

namespace foretrace {

// Returns, for each rank, the most threads that can run at once. Without `has_loads`, only the
// threads that call MPI are counted.
std::vector<double> most_threads(OpReader& reader, bool has_loads);

// Returns the seconds of compute of the busiest thread, and those of all threads beyond one for
// each rank.
std::pair<double, double> further_work(OpReader& reader);

// Returns the compute intervals, lengthened for sharing `cores` cores per node. `unshared` is the
// history of a replay of `reader` with a core for every thread, and with compute times multiplied
// by `compute_scale`.
Retiming share_cores(OpReader& reader, const History& unshared, std::span<const Node> node_of_rank,
                     uint64_t cores, double compute_scale);

}  // namespace foretrace
