// Pairs the timing run's compute intervals with the memory run's, and times them on a target
// machine.
//
// Intervals are paired by rank, thread and the two call sites around them. If both runs have
// equally many intervals between two sites, they are paired in order. If polling or wildcards made
// the counts differ, the memory run's total is divided as the measured time is. If a thread has no
// such interval in the memory run, the intervals of other threads stand in.
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "replay/cpu/model.h"
#include "replay/cpu/timed_intervals.h"
#include "replay/ops/op_reader.h"
#include "replay/ops/retiming.h"

namespace foretrace {

using Callees = std::map<std::string, std::string>;

// Returns the name by which each of the memory run's call sites is paired.
std::vector<std::string_view> site_names(const Profile& profile, const Callees& callees);

// Returns the compute intervals on `target`. With the source machine `recorded_on`, the program's
// work in an interval is model(target) * (measured / model(source machine))^shared_error. Work
// beyond twice model(source machine) is not the model's to scale, and goes by `carrying`, as the
// kernel's time does. An interval that ends at a wall-clock deadline is not scaled at all. Without
// `recorded_on`, an interval is model(target).
//
// A trace without call sites is paired by MPI function, and `callees` then gives each site's
// function. Passing an `earlier` result for the same source machine saves modelling that machine
// again.
Retiming retime(const OpFile& file, const std::string& model, const ComputeHost& target,
                const ComputeHost* recorded_on, const Carrying& carrying, const Callees& callees,
                const Retiming* earlier);

// Returns the compute intervals on a target, for a recording without a memory trace.
Retiming carry(const OpFile& file, const Carrying& carrying);

}  // namespace foretrace
