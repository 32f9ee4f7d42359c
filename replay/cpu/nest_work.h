// Counts the work of each loop nest in each compute interval of a recording, for extrapolations.
// Work is in µops, and does not depend on any machine.
#pragma once

#include <unordered_map>
#include <vector>

#include "replay/cpu/retime.h"

namespace foretrace {

// A block's work is its executions times this.
inline double work_of(const Program::Block& block) { return block.steps + 1; }

// Returns the outermost loop around each block, or kNoLoop. A loop that makes only a pass or two
// between MPI calls, such as the loop over time steps, does not count.
std::vector<uint32_t> nests_of_blocks(const Profile& profile);

struct NestWork {
  // Like intervals share a row of a sparse matrix, whose columns are the nests, the barriers of
  // teams and the page faults. Row 0 is empty.
  std::vector<int64_t> row_starts{0, 0};
  std::vector<int64_t> columns;
  std::vector<double> slowest, all;  // of the interval's threads
  // For each thread that calls MPI, the row of the interval before each call.
  std::vector<std::vector<int64_t>> rows;
};

// `nest_of` maps the blocks' identities to columns below `nests`. Intervals are paired with calls
// as in retime.h.
NestWork nest_work(const OpFile& file, const Profile& profile, const Callees& callees,
                   const std::unordered_map<uint64_t, uint32_t>& nest_of, uint32_t nests);

}  // namespace foretrace
