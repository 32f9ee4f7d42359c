// What a placement costs: bytes times hops, where leaving the node counts as one more hop.
#pragma once

#include <span>

#include "replay/prediction/placement/rank_graph.h"
#include "replay/support/interrupt.h"

namespace foretrace {

class Mapping {
 public:
  Mapping(const RankGraph& graph, const Topology& topology, uint32_t places)
      : graph(graph), topology(topology), places(places) {}

  // Of one rank on `node`, with its partners that have a node.
  double cost(Rank rank, Node node, std::span<const Node> node_of_rank) {
    const Switch own = topology.switch_of(node);
    double sum = 0;
    for (const auto& [partner, bytes] : graph[rank]) {
      const Node other = node_of_rank[partner];
      if (other == kNone || other == node) continue;
      sum += bytes * (1 + topology.distance(own, topology.switch_of(other)));
    }
    spend(1 + graph[rank].size());
    return sum;
  }

  double total(std::span<const Node> node_of_rank) {
    double sum = 0;
    for (Rank rank = 0; rank < graph.size(); ++rank)
      sum += cost(rank, node_of_rank[rank], node_of_rank);
    return sum / 2;
  }

  // The searches end by the work that they have done, so that the result does not depend on time.
  void spend(uint64_t steps) {
    work += steps;
    poll_(steps);
  }

  const RankGraph& graph;
  const Topology& topology;
  uint32_t places;
  uint64_t work = 0;

 private:
  InterruptPoll poll_;
};

}  // namespace foretrace
