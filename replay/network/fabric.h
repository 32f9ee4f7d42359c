// The path between two ranks, with its costs: a topology, its links, and where the ranks are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "replay/topology/topology.h"

namespace foretrace {

struct LinkCost {
  Time latency{};
  Bandwidth bandwidth;
};

struct LinkCosts {
  std::vector<LinkCost> by_class;
  LinkCost host;
  LinkCost shared_memory;
};

struct Path {
  Time latency{};
  Bandwidth narrowest;
  uint32_t hops = 0;
};

class Fabric {
 public:
  Fabric(const Topology& topology, LinkCosts costs, std::vector<Node> node_of_rank)
      : topology_(topology), costs_(std::move(costs)), node_of_rank_(std::move(node_of_rank)) {
    const auto exists = [&](Node node) { return node < topology.size().nodes; };
    if (costs_.by_class.size() != topology.size().link_classes ||
        !std::ranges::all_of(node_of_rank_, exists)) {
      fail("the links or the placement do not fit the topology");
    }
  }

  // After the topology's own come two for each node, then one for each rank's shared memory.
  [[nodiscard]] uint64_t link_ids() const { return first_memory_link() + node_of_rank_.size(); }

  // Calls `visit(link, bandwidth)` for each link on the way.
  template <class Visit>
  Path walk(Rank from, Rank to, const Visit& visit) {
    Path path;
    const auto cross = [&](uint64_t link, const LinkCost& cost) {
      path.latency += cost.latency;
      path.narrowest.bytes_per_ps =
          std::min(path.narrowest.bytes_per_ps, cost.bandwidth.bytes_per_ps);
      visit(static_cast<LinkId>(link), cost.bandwidth);
    };
    const Node source = node_of_rank_[from];
    const Node destination = node_of_rank_[to];
    if (source == destination) {
      // The receiver's core makes the copy, so messages to one rank share it.
      cross(first_memory_link() + to, costs_.shared_memory);
      return path;
    }
    hops_.clear();
    topology_.route(source, destination, hops_);
    cross(host_link(source), costs_.host);
    for (const Hop& hop : hops_) cross(hop.link, costs_.by_class[hop.link_class]);
    cross(host_link(destination) + 1, costs_.host);
    path.hops = static_cast<uint32_t>(hops_.size());
    return path;
  }

  // The same for two pairs of ranks exactly when they use the same links.
  [[nodiscard]] uint64_t path_id(Rank from, Rank to) const {
    const uint64_t source = node_of_rank_[from];
    return source == node_of_rank_[to] ? uint64_t{1} << 63 | to : source << 32 | node_of_rank_[to];
  }

  [[nodiscard]] const std::vector<Node>& node_of_rank() const { return node_of_rank_; }

  Path path(Rank from, Rank to) {
    return walk(from, to, [](LinkId, Bandwidth) {});
  }

 private:
  [[nodiscard]] uint64_t host_link(uint64_t node) const {
    return topology_.size().link_ids + 2 * node;
  }
  [[nodiscard]] uint64_t first_memory_link() const { return host_link(topology_.size().nodes); }

  const Topology& topology_;
  LinkCosts costs_;
  std::vector<Node> node_of_rank_;
  std::vector<Hop> hops_;
};

}  // namespace foretrace
