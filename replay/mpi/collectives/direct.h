// Every block goes straight to its recipient.
#pragma once

#include "replay/mpi/collectives/schedule.h"

namespace foretrace::collectives {

inline bool linear_outwards(const Call& call, uint32_t number, Round& round) {
  if (number > 0) return false;
  if (call.self != call.root) {
    round.receives.push_back(call.root);
    return true;
  }
  for (uint32_t step = 1; step < call.ranks; ++step)
    round.sends.push_back({call.ahead(step), call.block});
  return true;
}

inline bool linear_inwards(const Call& call, uint32_t number, Round& round) {
  if (number > 0) return false;
  if (call.self != call.root) {
    round.sends.push_back({call.root, call.block});
    return true;
  }
  for (uint32_t step = 1; step < call.ranks; ++step) round.receives.push_back(call.ahead(step));
  return true;
}

inline bool pairwise(const Call& call, uint32_t number, Round& round) {
  if (number >= call.ranks - 1) return false;
  round.exchange(call.ahead(number + 1), call.block, call.behind(number + 1));
  return true;
}

inline bool all_at_once(const Call& call, uint32_t number, Round& round) {
  if (number > 0) return false;
  for (uint32_t step = 0; step < call.ranks - 1; ++step) pairwise(call, step, round);
  return true;
}

}  // namespace foretrace::collectives
