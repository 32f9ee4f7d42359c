// Max-min fair rates for flows over links, updated only where something changed.
//
// Rates are max-min fair exactly when every flow has a bottleneck: a full link on which no other
// flow is faster (Bertsekas and Gallager, Data Networks). After a change, a small set of flows is
// solved by progressive filling with all other rates held. Flows whose bottleneck that breaks join
// the set, until none does.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "replay/network/topology/topology.h"
#include "replay/support/interrupt.h"
#include "replay/support/pool.h"
#include "replay/support/prefetch.h"
#include "replay/support/small_vector.h"
#include "replay/support/zeroed_array.h"

namespace foretrace {

class FairShare {
 public:
  using FlowId = uint32_t;

  explicit FairShare(uint64_t link_ids) : place_of_link_(link_ids) {}

  // The caller numbers its flows, from 0 and densely. A flow needs at least one link.
  void add(FlowId flow);
  void cross(FlowId flow, LinkId link, Bandwidth bandwidth);
  // As a link of its own would.
  void limit(FlowId flow, Bandwidth bandwidth);
  // The flow then stands for this many on one path, and its rate is that of each. It starts at 1.
  void set_weight(FlowId flow, uint32_t weight);
  void remove(FlowId flow);

  // Those on the least used of a route's links with a limit, so all that take this very route.
  template <class IsLimited>
  [[nodiscard]] std::span<const FlowId> on_route(std::span<const Hop> route,
                                                 const IsLimited& is_limited) const {
    for (const Hop& hop : route) prefetch(&place_of_link_[hop.link]);
    std::span<const FlowId> fewest;
    for (const Hop& hop : route) {
      if (!is_limited(hop)) continue;
      const uint32_t known = place_of_link_[hop.link];
      if (known == 0) return {};
      const auto& flows = links_[known - 1].flows;
      if (fewest.empty() || flows.size() < fewest.size()) fewest = flows;
    }
    return fewest;
  }

  [[nodiscard]] bool has_changed() const { return !set_.empty() || !changed_links_.empty(); }
  // Returns the flows whose rate may have changed since the last solve.
  std::span<const FlowId> solve();
  [[nodiscard]] Bandwidth rate(FlowId flow) const { return {flows_[flow].rate}; }

 private:
  struct Flow {
    SmallVector<uint32_t, 10> links;
    double rate = 0;
    uint32_t weight = 1;
    uint32_t bottleneck = kNone;
    bool in_set = false;
  };

  struct Link {
    SmallVector<FlowId, 4> flows;
    double capacity = 0;
    LinkId id = 0;
    // Of the filling under way.
    bool touched = false;
    bool limits_set = false;
    uint32_t rising = 0;
    double spare = 0;
    double fastest_in_set = 0;
  };

  void join_set(FlowId flow);
  void join_bottlenecked(uint32_t link);
  size_t prepare_links();
  void fill(size_t rising);
  void join_unsettled();

  // A link's place in links_ plus one, or 0 while it is idle.
  ZeroedArray<uint32_t> place_of_link_;
  Pool<Link> links_;
  LargeVector<Flow> flows_;
  std::vector<uint32_t> changed_links_;
  std::vector<uint32_t> touched_links_;
  std::vector<FlowId> set_;
  std::vector<FlowId> solved_;
  std::vector<std::pair<double, uint32_t>> levels_;
  InterruptPoll poll_;
};

}  // namespace foretrace
