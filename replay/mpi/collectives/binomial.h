// Binomial trees, on positions counted from the root.
#pragma once

#include <algorithm>

#include "replay/mpi/collectives/schedule.h"

namespace foretrace::collectives {

enum class Payload : uint8_t { kOneBlock, kSubtree };

// The edges that span `distance`, away from the root or towards it.
inline void binomial_edges(const Call& call, uint32_t distance, bool outwards, Payload payload,
                           Round& round) {
  const uint32_t place = call.behind(call.root);
  const bool is_parent = place % (2 * distance) == 0 && place + distance < call.ranks;
  if (!is_parent && place % (2 * distance) != distance) return;
  const uint32_t peer = is_parent ? call.ahead(distance) : call.behind(distance);
  if (is_parent != outwards) {
    round.receives.push_back(peer);
    return;
  }
  const uint32_t child = is_parent ? place + distance : place;
  const uint32_t blocks = payload == Payload::kSubtree ? std::min(distance, call.ranks - child) : 1;
  round.sends.push_back({peer, blocks * call.block});
}

template <Payload Carried>
bool binomial_outwards(const Call& call, uint32_t number, Round& round) {
  if (number >= call.doublings()) return false;
  binomial_edges(call, 1U << (call.doublings() - 1 - number), true, Carried, round);
  return true;
}

template <Payload Carried>
bool binomial_inwards(const Call& call, uint32_t number, Round& round) {
  if (number >= call.doublings()) return false;
  binomial_edges(call, 1U << number, false, Carried, round);
  return true;
}

inline bool reduce_then_broadcast(const Call& call, uint32_t number, Round& round) {
  return binomial_inwards<Payload::kOneBlock>(call, number, round) ||
         binomial_outwards<Payload::kOneBlock>(call, number - call.doublings(), round);
}

}  // namespace foretrace::collectives
