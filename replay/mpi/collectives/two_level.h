// The phases of node-aware collective algorithms, in which only one leader rank on each node uses
// the network. The root is the leader of its own node.
#pragma once

#include "replay/mpi/collectives/schedule.h"

namespace foretrace::collectives {

inline uint32_t leader_of(const Call& call, uint32_t node) {
  return node == call.nodes->node_of[call.root] ? call.root : call.nodes->members[node].front();
}

template <const Schedule& Step>
inline constexpr Schedule kInsideNodes{
    [](const Call& call) {
      return Step.rounds({.ranks = call.nodes->largest, .sizes = call.sizes});
    },
    [](const Call& call, uint32_t number, Round& round) {
      const Nodes& nodes = *call.nodes;
      const uint32_t node = nodes.node_of[call.self];
      const std::vector<uint32_t>& members = nodes.members[node];
      const Call some{static_cast<uint32_t>(members.size()), nodes.place_of[call.self],
                      nodes.place_of[leader_of(call, node)], call.sizes};
      among(Step, some, number, round, [&](uint32_t place) { return members[place]; });
    }};

inline Call of_leaders(const Call& call) {
  const Nodes& nodes = *call.nodes;
  return {static_cast<uint32_t>(nodes.members.size()), nodes.node_of[call.self],
          nodes.node_of[call.root], call.sizes};
}

template <const Schedule& Step>
inline constexpr Schedule kAmongLeaders{
    [](const Call& call) { return Step.rounds(of_leaders(call)); },
    [](const Call& call, uint32_t number, Round& round) {
      const Call some = of_leaders(call);
      if (leader_of(call, some.self) != call.self) return;
      round.is_sparse = true;
      among(Step, some, number, round, [&](uint32_t node) { return leader_of(call, node); });
    }};

// An Allgather in which each leader gathers its node's blocks, the leaders exchange those, and each
// passes on the whole result inside its node. The nodes must hold equal blocks of consecutive
// ranks.
template <const Schedule& Gather, const Schedule& Across, const Schedule& Bcast>
inline constexpr Schedule kLeadersAllgather{
    kInTurn<kInTurn<kInsideNodes<Gather>, kAmongLeaders<Across>>, kInsideNodes<Bcast>>.rounds,
    [](const Call& call, uint32_t number, Round& round) {
      const uint32_t size = call.nodes->largest;
      const uint32_t gathers = kInsideNodes<Gather>.rounds(call);
      const uint32_t exchanges = kAmongLeaders<Across>.rounds(call);
      if (number < gathers) {
        kInsideNodes<Gather>.fill(call, number, round);
        for (Round::Send& send : round.sends)
          send.parts = call.parts(call.self / size * size + send.parts.first, send.parts.count);
      } else if (number < gathers + exchanges) {
        kAmongLeaders<Across>.fill(call, number - gathers, round);
        for (Round::Send& send : round.sends)
          send.parts = call.parts(send.parts.first * size, send.parts.count * size);
      } else {
        kInsideNodes<Bcast>.fill(call, number - gathers - exchanges, round);
        for (Round::Send& send : round.sends) {
          const auto edge = [&](uint64_t part) {
            return static_cast<uint32_t>(part * call.ranks / send.parts.of);
          };
          const uint32_t first = edge(send.parts.first);
          send.parts = call.parts(first, edge(send.parts.first + send.parts.count) - first);
        }
      }
    }};

// Runs `Usual` if the nodes hold equal blocks of consecutive ranks, and `Otherwise` if not.
template <const Schedule& Usual, const Schedule& Otherwise>
inline constexpr Schedule kOnEqualNodes{
    [](const Call& call) {
      return (call.nodes->are_equal_blocks ? Usual : Otherwise).rounds(call);
    },
    [](const Call& call, uint32_t number, Round& round) {
      (call.nodes->are_equal_blocks ? Usual : Otherwise).fill(call, number, round);
    }};

}  // namespace foretrace::collectives
