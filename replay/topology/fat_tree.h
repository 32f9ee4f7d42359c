// A fat tree, given level by level from the leaves as ports down and ports up: 18,18:4 has four
// leaves with 18 nodes and 18 uplinks each, under 18 switches with four ports.
//
// Routing is destination-mod-k: the destination's number picks each uplink, so that the way down is
// the same from every source and consecutive destinations use different uplinks.
#pragma once

#include <cstdint>
#include <vector>

#include "replay/topology/topology.h"

namespace foretrace {

class FatTree final : public Topology {
 public:
  explicit FatTree(const std::vector<uint32_t>& shape) {
    size_.nodes = 1;
    for (size_t port = 0; port < shape.size(); port += 2) {
      size_.nodes = grow(size_.nodes, shape[port], kMostNodes, "nodes");
    }
    uint64_t nodes_below = 1;
    uint64_t roots = 1;
    for (size_t port = 0; port < shape.size(); port += 2) {
      nodes_below *= shape[port];
      const uint64_t subtrees = size_.nodes / nodes_below;
      size_.switches += subtrees * roots;
      if (port + 1 == shape.size()) break;
      roots = grow(roots, shape[port + 1], kMostLinks, "links");
      levels_.push_back({static_cast<uint32_t>(nodes_below), static_cast<uint32_t>(roots),
                         static_cast<uint32_t>(size_.cables)});
      size_.cables += grow(subtrees, roots, kMostLinks, "links");
      size_.link_ids = grow(size_.cables, 2, kMostLinks, "links");
      if (subtrees > 1) size_.diameter += 2;
    }
    size_.link_classes = static_cast<uint32_t>(levels_.size());
  }

  void route(Node from, Node to, std::vector<Hop>& hops) const override {
    uint32_t level = 0;
    for (; level < levels_.size() && levels_[level].separates(from, to); ++level) {
      hops.push_back({2 * levels_[level].cable(from, to), level});
    }
    while (level-- > 0) hops.push_back({2 * levels_[level].cable(to, to) + 1, level});
  }

 private:
  // The cables from one level of switches to the next.
  struct Level {
    uint32_t nodes_below;  // in each subtree
    uint32_t uplinks;      // of each subtree
    uint32_t first_cable;

    [[nodiscard]] bool separates(Node one, Node other) const {
      return one / nodes_below != other / nodes_below;
    }
    [[nodiscard]] uint32_t cable(Node below, Node destination) const {
      return first_cable + below / nodes_below * uplinks + destination % uplinks;
    }
  };

  std::vector<Level> levels_;
};

}  // namespace foretrace
