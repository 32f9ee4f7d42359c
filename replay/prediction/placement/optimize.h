// Maps ranks onto nodes so as to cut hop-bytes. The best of several growths (growth.h) and of the
// linear placement is refined by simulated annealing.
//
// Left out: bandwidths, contention, and failed links.
#pragma once

#include "replay/prediction/placement/mapping.h"

namespace foretrace {

std::vector<Node> optimize_placement(const RankGraph& graph, const Topology& topology,
                                     uint32_t places, uint64_t seed);
// The ranks that share a node in the linear placement stay together.
std::vector<Node> optimize_nodes(const RankGraph& graph, const Topology& topology, uint32_t places,
                                 uint64_t seed);

}  // namespace foretrace
