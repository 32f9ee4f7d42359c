// Counts the basic blocks that a rank runs before some of its MPI calls.
#pragma once

#include <vector>

#include "replay/cpu/retime.h"

namespace foretrace {

// Returns how often `rank` ran each block in the intervals before the calls with `is_chosen`.
// Intervals are paired as in retime.h, since the memory run cannot tell a wrapper's callers apart.
std::vector<double> blocks_before(const OpFile& file, const Profile& profile,
                                  const Callees& callees, const std::vector<bool>& is_chosen,
                                  Rank rank);

}  // namespace foretrace
