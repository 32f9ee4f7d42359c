// Each rank passes blocks on to the next.
#pragma once

#include "replay/mpi/collectives/schedule.h"

namespace foretrace::collectives {

inline bool ring(const Call& call, uint32_t number, Round& round) {
  if (number >= call.ranks - 1) return false;
  round.exchange(call.ahead(1), call.block, call.behind(1));
  return true;
}

// A reduce-scatter and then an allgather, of one part of the vector for each rank.
inline bool ring_allreduce(const Call& call, uint32_t number, Round& round) {
  if (number >= 2 * (call.ranks - 1)) return false;
  round.exchange(call.ahead(1), (call.block + call.ranks - 1) / call.ranks, call.behind(1));
  return true;
}

}  // namespace foretrace::collectives
