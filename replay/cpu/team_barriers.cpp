#include "replay/cpu/team_barriers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace foretrace {

TeamBarriers::Starts TeamBarriers::kind_of(std::string_view function) {
  const auto has = [&](std::string_view part) { return function.find(part) != function.npos; };
  if (has("._omp_fn.") ||
      (has(hooks::kParallelRegion) && !has("_debug__") && !has("reduction_func")))
    return Starts::kBody;
  if (function == "GOMP_parallel" || function.starts_with("GOMP_parallel_loop_") ||
      function == "GOMP_parallel_sections" || function == "__kmpc_fork_call") {
    return Starts::kFork;
  }
  const bool waits = function == "GOMP_barrier" || function == "GOMP_loop_end" ||
                     function == "GOMP_sections_end" || function == "__kmpc_barrier";
  return waits ? Starts::kBarrier : Starts::kNothing;
}

// Only a function's entry counts. In a binary, that is the block that ran first.
TeamBarriers::TeamBarriers(const Program& program) {
  std::map<std::string_view, uint64_t> entries;
  for (const Program::Block& block : program.blocks()) {
    const std::string_view function = program.text(block.place.function);
    Starts& starts = blocks_.emplace_back(kind_of(function));
    if (starts == Starts::kNothing || !block.is_machine_code) continue;
    if (entries.try_emplace(function, block.identity).first->second != block.identity)
      starts = Starts::kNothing;
  }
}

double TeamBarriers::count(const Interval& interval) const {
  if (interval.threads.size() < 2) return 0;
  double most = 0;
  for (const Work& work : interval.threads) {
    std::array<double, 4> calls{};
    for (const Count& record : work.records)
      calls.at(static_cast<size_t>(blocks_[record.key >> 1])) += static_cast<double>(record.count);
    const auto [others, bodies, forks, barriers] = calls;
    most = std::max(most, 2 * std::abs(bodies - forks) + barriers);
  }
  return most;
}

}  // namespace foretrace
