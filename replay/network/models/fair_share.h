// Computes max-min fair rates for flows that share links, and updates only the rates that a change
// affects.
//
// Rates are max-min fair exactly when every flow has a bottleneck: a full link on which no other
// flow is faster (Bertsekas and Gallager, Data Networks). After a change, a small set of flows is
// solved by progressive filling while all other rates stay fixed. Any flow that thereby loses its
// bottleneck joins the set, and the set is solved again until no more flows join. Where that
// has lately cost more than solving all flows once, all are solved.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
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

// Two rates within this relative tolerance count as equal, to allow for rounding errors.
inline constexpr double kTolerance = 1e-11;

inline bool exceeds(double rate, double other) { return rate > other * (1 + kTolerance); }

// Compares two pairs like operator>, but without a branch that could be mispredicted.
inline constexpr auto kIsHigher = [](const auto& one, const auto& other) {
  return int{one.first > other.first} + int{one.first >= other.first} +
             int{one.second > other.second} >
         1;
};

class FairShare {
 public:
  using FlowId = uint32_t;

  explicit FairShare(uint64_t link_ids) : place_of_link_(link_ids) {}

  // Adds a flow. The caller numbers flows densely from 0, and must give each flow at least one link
  // with cross() or limit().
  void add(FlowId flow) {
    if (flow >= flows_.size()) flows_.resize(flow + 1);
    flows_[flow].links.clear();
    flows_[flow].weight = 1;
    flows_[flow].bottleneck = kNone;
    ++count_;
    join_set(flow);
  }

  void cross(FlowId flow, LinkId link, Bandwidth bandwidth) {
    uint32_t& known = place_of_link_[link];
    if (known == 0) {
      known = links_.take() + 1;
      links_[known - 1].id = link;
      links_[known - 1].capacity = bandwidth.bytes_per_ps;
    } else {
      changed_links_.push_back(known - 1);
    }
    links_[known - 1].flows.push_back(flow);
    flows_[flow].links.push_back(known - 1);
  }

  // Caps a flow's rate, as if the flow crossed a private link with this bandwidth.
  void limit(FlowId flow, Bandwidth bandwidth) {
    const uint32_t place = links_.take();
    links_[place].id = kNone;
    links_[place].capacity = bandwidth.bytes_per_ps;
    links_[place].flows.push_back(flow);
    flows_[flow].links.push_back(place);
  }

  // Makes `flow` stand for `weight` flows on the same route. A new flow has weight 1.
  void set_weight(FlowId flow, uint32_t weight) {
    flows_[flow].weight = weight;
    if (flows_[flow].bottleneck == kNone) return;  // it has not been solved since add()
    join_set(flow);
    for (const uint32_t place : flows_[flow].links) changed_links_.push_back(place);
  }

  void remove(FlowId flow) {
    if (std::exchange(flows_[flow].in_set, false)) std::erase(set_, flow);
    for (const uint32_t place : flows_[flow].links) {
      Link& link = links_[place];
      *std::ranges::find(link.flows, flow) = link.flows.back();
      link.flows.pop_back();
      if (link.flows.empty()) {
        if (link.id != kNone) place_of_link_[link.id] = 0;
        links_.give_back(place);
      } else {
        changed_links_.push_back(place);
      }
    }
    flows_[flow].links.clear();
    --count_;
  }

  // Returns the flows on the route's bandwidth-limited link that has the fewest flows. They include
  // every flow with this exact route.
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

  // A link that no flow crosses can be reserved, for a flow that the solver does not know.
  [[nodiscard]] bool is_free(LinkId link) const { return place_of_link_[link] == 0; }
  void reserve(LinkId link, uint32_t holder) { place_of_link_[link] = kReserved | holder; }
  void set_free(LinkId link) { place_of_link_[link] = 0; }
  [[nodiscard]] uint32_t reserved_for(LinkId link) const {
    return place_of_link_[link] >= kReserved ? place_of_link_[link] - kReserved : kNone;
  }
  void prefetch_link(LinkId link) const { prefetch(&place_of_link_[link]); }

  [[nodiscard]] bool has_changed() const { return !set_.empty() || !changed_links_.empty(); }
  // Returns the flows whose rate may have changed since the last solve. `may_solve_all` affects
  // only the rates' rounding errors.
  std::span<const FlowId> solve(bool may_solve_all) {
    if (!may_solve_all) whole_solves_ = 0;
    whole_solves_ > 0 ? solve_all() : solve_changed();
    for (const FlowId flow : set_) flows_[flow].in_set = false;
    solved_.swap(set_);
    set_.clear();
    return solved_;
  }

  // Returns the rate of all the flows that `flow` stands for.
  [[nodiscard]] Bandwidth total_rate(FlowId flow) const {
    return {flows_[flow].rate * flows_[flow].weight};
  }

 private:
  static constexpr uint32_t kReserved = 1U << 31;
  static constexpr size_t kFewChanges = 256;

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
    // The remaining fields are scratch state for progressive filling.
    bool touched = false;
    bool limits_set = false;  // whether the link is the bottleneck of a flow in set_
    uint32_t rising = 0;      // total weight of the flows whose rate is not yet fixed
    double spare = 0;
    double fastest_in_set = 0;
  };

  void solve_changed() {
    constexpr uint32_t kBetweenTrials = 15;
    for (const uint32_t place : changed_links_) {
      if (!std::exchange(links_[place].touched, true)) join_bottlenecked(place);
    }
    for (const uint32_t place : changed_links_) links_[place].touched = false;
    changed_links_.clear();

    size_t work = 0;
    for (size_t solved = 0; solved < set_.size(); work += solved) {
      solved = set_.size();
      fill(prepare_links());
      join_unsettled();
    }
    whole_solves_ = work > count_ ? kBetweenTrials : 0;
  }

  void solve_all() {
    // After a solve that few changes have led to, the next is a trial again.
    whole_solves_ =
        kFewChanges * (set_.size() + changed_links_.size()) < count_ ? 0 : whole_solves_ - 1;
    changed_links_.clear();
    for (FlowId flow = 0; flow < flows_.size(); ++flow) {
      if (!flows_[flow].links.empty()) join_set(flow);
    }
    fill(prepare_links());
  }

  void join_set(FlowId flow) {
    if (!std::exchange(flows_[flow].in_set, true)) set_.push_back(flow);
  }

  void join_bottlenecked(uint32_t link) {
    for (const FlowId flow : links_[link].flows) {
      if (flows_[flow].bottleneck == link) join_set(flow);
    }
  }

  // Collects the links of the flows in set_, and computes the capacity that the other flows leave
  // on each link. A flow that shares no link gets its rate here. Returns the number of flows that
  // do share a link.
  size_t prepare_links() {
    touched_links_.clear();
    size_t sharing = 0;
    for (const FlowId id : set_) {
      Flow& flow = flows_[id];
      bool shares = false;
      // Among the links that a flow has to itself, only the narrowest can be its bottleneck.
      std::pair own(std::numeric_limits<double>::infinity(), kNone);
      for (const uint32_t place : flow.links) {
        Link& link = links_[place];
        if (link.flows.size() == 1) {
          own = std::min(own, std::pair(link.capacity, place));
          continue;
        }
        shares = true;
        if (!std::exchange(link.touched, true)) touched_links_.push_back(place);
      }
      if (shares) {
        ++sharing;
        flow.bottleneck = kNone;
        if (own.second != kNone) touched_links_.push_back(own.second);
      } else {
        flow.bottleneck = own.second;
        flow.rate = own.first / flow.weight;
      }
    }
    levels_.clear();
    for (const uint32_t place : touched_links_) {
      Link& link = links_[place];
      poll_(link.flows.size());
      link.touched = link.limits_set = false;
      link.rising = 0;
      link.spare = link.capacity;
      for (const FlowId flow : link.flows) {
        if (flows_[flow].in_set) {
          link.rising += flows_[flow].weight;
        } else {
          link.spare -= flows_[flow].rate * flows_[flow].weight;
        }
      }
      levels_.emplace_back(link.spare / link.rising, place);
    }
    return sharing;
  }

  // Progressive filling: the rates of all flows in set_ rise together, and each link that becomes
  // full fixes the rates of its flows.
  void fill(size_t rising) {
    std::ranges::make_heap(levels_, kIsHigher);
    while (rising > 0) {
      std::ranges::pop_heap(levels_, kIsHigher);
      const auto [queued_level, place] = levels_.back();
      levels_.pop_back();
      Link& link = links_[place];
      if (link.rising == 0) continue;
      const double level = link.spare / link.rising;
      // A link's fair rate only rises as flows are fixed, so a stale heap entry can be updated when
      // it reaches the top.
      if (level > queued_level) {
        levels_.emplace_back(level, place);
        std::ranges::push_heap(levels_, kIsHigher);
        continue;
      }
      link.limits_set = true;
      for (const FlowId id : link.flows) {
        Flow& flow = flows_[id];
        if (!flow.in_set || flow.bottleneck != kNone) continue;
        flow.bottleneck = place;
        flow.rate = std::max(level, 0.0);
        --rising;
        for (const uint32_t crossed : flow.links) {
          links_[crossed].spare -= flow.rate * flow.weight;
          links_[crossed].fastest_in_set = flow.rate;
          links_[crossed].rising -= flow.weight;
        }
      }
    }
  }

  // Adds to set_ every other flow whose rate is no longer max-min fair.
  void join_unsettled() {
    for (const uint32_t place : touched_links_) {
      const Link& link = links_[place];
      const bool has_room = link.spare > link.capacity * kTolerance;
      for (const FlowId id : link.flows) {
        const Flow& flow = flows_[id];
        if (flow.in_set) continue;
        const bool too_fast = link.limits_set && exceeds(flow.rate, link.fastest_in_set);
        const bool too_slow =
            flow.bottleneck == place && (has_room || exceeds(link.fastest_in_set, flow.rate));
        if (too_fast || too_slow) join_set(id);
      }
    }
  }

  // For each link id, its index in links_ plus one, or 0 if no flow crosses the link.
  ZeroedArray<uint32_t> place_of_link_;
  Pool<Link> links_;
  LargeVector<Flow> flows_;
  std::vector<uint32_t> changed_links_;
  std::vector<uint32_t> touched_links_;
  std::vector<FlowId> set_;  // the flows to be solved
  std::vector<FlowId> solved_;
  std::vector<std::pair<double, uint32_t>> levels_;
  size_t count_ = 0;
  uint32_t whole_solves_ = 0;  // how many of the next solves take all flows
  InterruptPoll poll_;
};

}  // namespace foretrace
