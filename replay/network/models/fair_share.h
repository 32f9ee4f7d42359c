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

#include "replay/network/models/level_queue.h"
#include "replay/network/topology/topology.h"
#include "replay/support/append.h"
#include "replay/support/interrupt.h"
#include "replay/support/pool.h"
#include "replay/support/prefetch.h"
#include "replay/support/small_vector.h"
#include "replay/support/zeroed_array.h"

namespace foretrace {

// Two rates within this relative tolerance count as equal, to allow for rounding errors.
inline constexpr double kTolerance = 1e-11;

inline bool exceeds(double rate, double other) { return rate > other * (1 + kTolerance); }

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
      known = add_link(link, bandwidth) + 1;
    } else {
      changed_links_.push_back(known - 1);
    }
    attach(flow, known - 1);
  }

  // Caps a flow's rate, as if the flow crossed a private link with this bandwidth.
  void limit(FlowId flow, Bandwidth bandwidth) { attach(flow, add_link(kNone, bandwidth)); }

  // Makes `flow` stand for `weight` flows on the same route. A new flow has weight 1.
  void set_weight(FlowId flow, uint32_t weight) {
    const uint32_t gain = weight - std::exchange(flows_[flow].weight, weight);
    for (const uint32_t place : flows_[flow].links) whole_[place].rising += gain;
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
      whole_[place].rising -= flows_[flow].weight;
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
    LinkId id = 0;
    // The remaining fields are scratch state for solve_changed().
    bool touched = false;
    bool limits_set = false;  // whether the link is the bottleneck of a flow in set_
    double fastest_in_set = 0;
  };

  uint32_t add_link(LinkId id, Bandwidth bandwidth) {
    const uint32_t place = links_.take();
    if (place == whole_.size()) {
      whole_.emplace_back();
      rooms_.emplace_back();
    }
    links_[place].id = id;
    whole_[place].spare = bandwidth.bytes_per_ps;
    return place;
  }

  void attach(FlowId flow, uint32_t place) {
    links_[place].flows.push_back(flow);
    whole_[place].rising += flows_[flow].weight;
    flows_[flow].links.push_back(place);
  }

  [[nodiscard]] double capacity(uint32_t place) const { return whole_[place].spare; }

  void solve_changed() {
    constexpr uint32_t kBetweenTrials = 63;
    constexpr size_t kWholeIsFaster = 2;  // for each flow
    for (const uint32_t place : changed_links_) {
      if (!std::exchange(links_[place].touched, true)) join_bottlenecked(place);
    }
    for (const uint32_t place : changed_links_) links_[place].touched = false;
    changed_links_.clear();

    size_t work = 0;
    for (size_t solved = 0; solved < set_.size(); work += solved) {
      solved = set_.size();
      size_t rising = prepare_links();
      levels_.take_added(rooms_, [&](uint32_t place, double level) {
        return (rising -= fill<false>(place, level)) > 0;
      });
      join_unsettled();
    }
    for (const FlowId flow : set_) flows_[flow].in_set = false;
    whole_solves_ = kWholeIsFaster * work > count_ ? kBetweenTrials : 0;
  }

  void solve_all() {
    // After a solve that few changes have led to, the next is a trial again.
    whole_solves_ =
        kFewChanges * (set_.size() + changed_links_.size()) < count_ ? 0 : whole_solves_ - 1;
    changed_links_.clear();
    set_.clear();
    for (FlowId id = 0; id < flows_.size(); ++id) {
      Flow& flow = flows_[id];
      flow.bottleneck = kNone;
      flow.in_set = false;
      if (!flow.links.empty()) append(set_, id);
    }
    poll_(set_.size());
    rooms_ = whole_;
    size_t rising = set_.size();
    levels_.take_all(rooms_, [&](uint32_t place, double level) {
      return (rising -= fill<true>(place, level)) > 0;
    });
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
          own = std::min(own, std::pair(capacity(place), place));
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
    for (const uint32_t place : touched_links_) {
      Link& link = links_[place];
      poll_(link.flows.size());
      link.touched = link.limits_set = false;
      Room room{capacity(place)};
      for (const FlowId flow : link.flows) {
        if (flows_[flow].in_set) {
          room.rising += flows_[flow].weight;
        } else {
          room.spare -= flows_[flow].rate * flows_[flow].weight;
        }
      }
      rooms_[place] = room;
      levels_.add(room, place);
    }
    return sharing;
  }

  // In progressive filling, the rates of all flows in set_ rise together. This fixes the rates of
  // the flows on a link that has become full, and returns their number.
  template <bool kIsWhole>
  size_t fill(uint32_t place, double level) {
    Link& link = links_[place];
    link.limits_set = true;
    for (const FlowId id : link.flows) prefetch<sizeof(Flow)>(&flows_[id]);
    const double rate = std::max(level, 0.0);
    size_t fixed = 0;
    for (const FlowId id : link.flows) {
      Flow& flow = flows_[id];
      if (flow.bottleneck != kNone) continue;
      flow.bottleneck = place;
      flow.rate = rate;
      ++fixed;
      const uint32_t weight = flow.weight;
      for (const uint32_t crossed : flow.links) {
        rooms_[crossed].spare -= rate * weight;
        rooms_[crossed].rising -= weight;
        if (!kIsWhole) links_[crossed].fastest_in_set = rate;
      }
    }
    return fixed;
  }

  // Adds to set_ every other flow whose rate is no longer max-min fair.
  void join_unsettled() {
    for (const uint32_t place : touched_links_) {
      const Link& link = links_[place];
      const bool has_room = rooms_[place].spare > capacity(place) * kTolerance;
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
  // By index in links_. `whole_` is the state from which a solve of all flows starts.
  std::vector<Room> whole_, rooms_;
  LargeVector<Flow> flows_;
  std::vector<uint32_t> changed_links_;
  std::vector<uint32_t> touched_links_;
  std::vector<FlowId> set_;  // the flows to be solved
  std::vector<FlowId> solved_;
  LevelQueue levels_;
  size_t count_ = 0;
  uint32_t whole_solves_ = 0;  // how many of the next solves take all flows
  InterruptPoll poll_;
};

}  // namespace foretrace
