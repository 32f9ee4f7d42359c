// Collectives on an inter-communicator, whose positions are those of one group and then the other.
// Vectors cross once, between each group's first rank. Blocks go straight to their recipients.
#pragma once

#include <algorithm>

#include "replay/mpi/collectives/binomial.h"

namespace foretrace::collectives {

struct Side {
  uint32_t first;
  uint32_t ranks;

  static Side of(const Call& call, bool own) {
    return (call.self < call.first_side) == own
               ? Side{0, call.first_side}
               : Side{call.first_side, call.ranks - call.first_side};
  }
  [[nodiscard]] bool holds(uint32_t position) const { return position - first < ranks; }
};

// The root's group does nothing but for the root, and its other ranks have no root.
inline bool faces_root(const Call& call) { return Side::of(call, false).holds(call.root); }
inline bool everywhere(const Call& /*call*/) { return true; }

template <const Schedule& Step, bool (*Applies)(const Call&)>
inline constexpr Schedule kInsideGroup{
    [](const Call& call) {
      return Step.rounds({std::max(call.first_side, call.ranks - call.first_side)});
    },
    [](const Call& call, uint32_t number, Round& round) {
      const Side own = Side::of(call, true);
      if (!Applies(call)) return;
      among(Step, {own.ranks, call.self - own.first}, number, round,
            [&](uint32_t place) { return own.first + place; });
    }};

// Between the root and the other group: its first rank, or all of it.
template <Way Direction, bool Everyone>
inline constexpr Schedule kWithRoot{
    always<1>, [](const Call& call, uint32_t, Round& round) {
      const bool is_root = call.self == call.root;
      const auto meet = [&](uint32_t peer) {
        const bool sends = is_root == (Direction == Way::kFromRoot);
        sends ? round.sends.push_back({peer, Everyone ? call.parts(peer) : kWhole})
              : round.receives.push_back({peer});
      };
      const Side other = Side::of(call, false);
      if (is_root) {
        for (uint32_t nth = 0; nth < (Everyone ? other.ranks : 1); ++nth) meet(other.first + nth);
      } else if (faces_root(call) && (Everyone || call.self == Side::of(call, true).first)) {
        meet(call.root);
      }
    }};

inline void swap_vectors(const Call& call, uint32_t /*number*/, Round& round) {
  const uint32_t peer = Side::of(call, false).first;
  if (call.self == Side::of(call, true).first) round.exchange({peer, kWhole}, peer);
}

template <bool IsAlltoall>
void with_other_group(const Call& call, uint32_t /*number*/, Round& round) {
  const Side other = Side::of(call, false);
  for (uint32_t peer = other.first; other.holds(peer); ++peer) {
    if (!IsAlltoall) {
      round.exchange({peer, kWhole}, peer);
      continue;
    }
    const uint32_t distance = (peer + call.ranks - call.self) % call.ranks;
    if (call.sizes->sends_to(peer)) round.sends.push_back({peer, call.parts(distance)});
    if (call.sizes->hears_from(peer)) round.receives.push_back({peer});
  }
}

inline constexpr Schedule kSwapVectors{always<1>, swap_vectors};
inline constexpr Schedule kAllgatherAcross{always<1>, with_other_group<false>};
inline constexpr Schedule kAlltoallAcross{always<1>, with_other_group<true>};

}  // namespace foretrace::collectives
