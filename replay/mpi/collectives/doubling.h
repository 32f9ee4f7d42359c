// Algorithms whose partner is twice as far away in each round (Thakur, Rabenseifner and Gropp,
// "Optimization of Collective Communication Operations in MPICH").
#pragma once

#include <algorithm>
#include <bit>

#include "replay/mpi/collectives/schedule.h"

namespace foretrace::collectives {

// Past a power of two, the first ranks pair up: the even one hands its data to the odd one before
// the exchanges, and gets the result after them.
inline bool recursive_doubling(const Call& call, uint32_t number, Round& round) {
  const uint32_t extra = call.ranks - std::bit_floor(call.ranks);
  const uint32_t exchanges = std::bit_width(call.ranks) - 1;
  const bool paired = call.self < 2 * extra;
  const bool sits_out = paired && call.self % 2 == 0;
  if (number > exchanges + 1) return false;
  if (number == 0 || number == exchanges + 1) {
    if (!paired) return true;
    if (sits_out == (number == 0)) {
      round.sends.push_back({call.self ^ 1, call.block});
    } else {
      round.receives.push_back(call.self ^ 1);
    }
  } else if (!sits_out) {
    const uint32_t other = (paired ? call.self / 2 : call.self - extra) ^ 1U << (number - 1);
    const uint32_t peer = other < extra ? 2 * other + 1 : other + extra;
    round.exchange(peer, call.block, peer);
  }
  return true;
}

inline bool dissemination(const Call& call, uint32_t number, Round& round) {
  if (number >= call.doublings()) return false;
  round.exchange(call.ahead(1U << number), 0, call.behind(1U << number));
  return true;
}

inline bool bruck_allgather(const Call& call, uint32_t number, Round& round) {
  if (number >= call.doublings()) return false;
  const uint32_t distance = 1U << number;
  const uint32_t blocks = std::min(distance, call.ranks - distance);
  round.exchange(call.behind(distance), blocks * call.block, call.ahead(distance));
  return true;
}

inline bool doubling_scan(const Call& call, uint32_t number, Round& round) {
  if (number >= call.doublings()) return false;
  const uint32_t distance = 1U << number;
  if (call.self + distance < call.ranks) round.sends.push_back({call.self + distance, call.block});
  if (call.self >= distance) round.receives.push_back(call.self - distance);
  return true;
}

}  // namespace foretrace::collectives
