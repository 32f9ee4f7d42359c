// Moves fluid flows at max-min fair rates, and tells when each ends.
//
// Flows that share one rate form a bundle, so a rate change costs the same for many flows as for
// one. A bundle is served by one lane, which is a route, or by several lanes whose rates add up.
//
// With more than kMostExact flows under way, the rates are not solved after every change, unless
// exact results are asked for. A bundle keeps its total rate while its number of flows stays
// within 1/16 of the number that the solver knows. Any other change waits for at most 1/128 of
// its flow's duration, so that changes close in time share one solve. The new rates are then
// backdated, so that waiting favours no direction: a new bundle's to its start, and the others' to
// the mean time of the changes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "replay/network/fabric.h"
#include "replay/network/models/deadlines.h"
#include "replay/network/models/fair_share.h"
#include "replay/network/models/lane_accounts.h"
#include "replay/support/assert.h"

namespace foretrace {

class Bundles {
 public:
  static constexpr uint32_t kMostLanes = 16;

  struct Flow {
    uint32_t transfer;
    uint32_t lane;     // the lane under which the flow's bytes are counted
    uint32_t message;  // for prefetching
    Bytes bytes;
    double end = 0;  // the value of Lane::moved at which this flow ends
  };

  // Links with a bandwidth of `ample` or more hold no flow up.
  Bundles(const Links& links, bool is_exact, Bandwidth ample)
      : links_(links), is_exact_(is_exact), ample_(ample), share_(links_.count()) {}

  [[nodiscard]] bool can_limit(const Hop& hop) const { return links_.cost(hop).bandwidth < ample_; }
  [[nodiscard]] bool is_idle() const { return flows_ == 0; }
  FairShare& share() { return share_; }
  // Has the rates of lanes reported to `accounts`.
  void report_to(LaneAccounts& accounts) { accounts_ = &accounts; }

  // Returns the one-lane bundle of a route, and opens it if there is none. A bundle whose rate is
  // capped at `most` is never shared.
  uint32_t on_route(std::span<const Hop> route, Bandwidth most) {
    uint64_t hash = 0;
    for (const Hop& hop : route) hash = mix(hash, hop.link);
    const auto rivals = share_.on_route(route, [&](const Hop& hop) { return can_limit(hop); });
    const auto same =
        std::ranges::find(rivals, hash, [&](uint32_t other) { return lanes_[other].route_hash; });
    if (same != rivals.end()) return *same;
    const uint32_t id = add_lane(route, kNone);
    if (most.is_limited()) {
      share_.limit(id, most);
    } else {
      lanes_[id].route_hash = hash;
    }
    return id;
  }

  // Adds a lane to a bundle, or opens a bundle if that is kNone. A bundle's id is its first lane's.
  uint32_t add_lane(std::span<const Hop> route, uint32_t bundle) {
    const uint32_t id = lanes_.take();
    Lane& lane = lanes_[id];
    lane.route_hash = 0;
    if (id == bundle_of_.size()) bundle_of_.emplace_back();
    bundle_of_[id] = bundle = bundle == kNone ? id : bundle;
    lane.moved = lane.bytes_per_ps = lane.total_bytes_per_ps = 0;
    lane.lanes.clear();
    lanes_[bundle].lanes.push_back(id);
    lanes_[bundle].weighed = 0;
    lay(id, route);
    return id;
  }

  // Moves a lane to another route, from the next solve on. A flow must be added right afterwards.
  void reroute(uint32_t id, std::span<const Hop> route) {
    share_.remove(id);
    lay(id, route);
    lanes_[bundle_of_[id]].weighed = 0;
  }

  [[nodiscard]] std::span<const uint32_t> lanes_of(uint32_t bundle) const {
    return lanes_[bundle].lanes;
  }

  // Starts a flow that will take about `expected`, or the last `share` of one.
  void add(Flow flow, Time now, Time expected, double share) {
    const uint32_t id = bundle_of_[flow.lane];
    Lane& bundle = lanes_[id];
    if (bundle.flows.empty()) bundle.opened = now;
    bundle.catch_up(now);
    flow.end = bundle.moved + share * static_cast<double>(flow.bytes);
    bundle.flows.push_back(flow);
    if (bundle.flows.size() > 1) std::ranges::push_heap(bundle.flows, std::greater{}, &Flow::end);
    ++flows_;
    reweigh(id, now, expected);
  }

  // Returns when a flow ends or the rates must be solved next.
  Time next(Time now) {
    if (solve_at_ <= now) solve(now);
    return std::min(ends_.next(), solve_at_);
  }

  // Ends the flows that are due. `ended(flow, bundle, is_last)` returns the flow's duration, and
  // `soon` is told of the flow that is then the next of its bundle.
  void end_due(Time now, const auto& soon, const auto& ended) {
    while (ends_.next() == now) {
      const uint32_t id = ends_.pop();
      Lane& bundle = lanes_[id];
      if (bundle.flows.size() > 1) std::ranges::pop_heap(bundle.flows, std::greater{}, &Flow::end);
      const Flow flow = bundle.flows.back();
      bundle.flows.pop_back();
      const Time duration = ended(flow, id, bundle.flows.empty());
      if (bundle.flows.empty()) {
        close(id, now, duration);
      } else {
        soon(bundle.flows[0]);
        bundle.catch_up(now);
        bundle.flows[0].end == flow.end ? ends_.set(id, now) : reweigh(id, now, duration);
      }
      --flows_;
    }
  }

 private:
  static constexpr uint32_t kMostExact = 256;
  static constexpr int kSolvesPerFlow = 128;
  static constexpr uint32_t kStepsOfWeight = 16;

  // A bundle's first lane also holds the state of the whole bundle.
  struct Lane {
    uint64_t route_hash = 0;  // 0 unless other flows with this route may join
    uint32_t weighed = 0;     // the number of flows that the solver knows of
    double moved = 0;  // the bytes that a flow present from the start would have sent by `updated`
    double bytes_per_ps = 0;        // of each flow
    double total_bytes_per_ps = 0;  // of all lanes
    Time updated{};
    Time opened{};
    SmallVector<Flow, 1> flows;  // a min-heap by Flow::end
    SmallVector<uint32_t, 2> lanes;

    void catch_up(Time now) {
      moved += bytes_per_ps * static_cast<double>((now - std::exchange(updated, now)).count());
    }
  };

  // The changes since the last solve.
  struct Changes {
    double count = 0;
    Time first{};
    double later_ps = 0;  // than the first, in all
    Time least_wait = kNever;

    void add(Time now, Time wait) {
      if (count++ == 0) first = now;
      later_ps += static_cast<double>((now - first).count());
      least_wait = std::min(least_wait, wait);
    }
    // A long flow's change may be older than the whole life of a short flow, hence the limit.
    [[nodiscard]] double mean_age_ps(Time now) const {
      return std::min(static_cast<double>((now - first).count()) - later_ps / count,
                      static_cast<double>(least_wait.count()));
    }
  };

  [[gnu::always_inline]] void lay(uint32_t id, std::span<const Hop> route) {
    share_.add(id);
    for (const Hop& hop : route) {
      if (can_limit(hop)) share_.cross(id, hop.link, links_.goodput(hop));
    }
  }

  [[nodiscard]] bool approximates() const { return flows_ > kMostExact && !is_exact_; }

  void solve_within(Time now, Time duration) {
    const Time wait = approximates() ? duration / kSolvesPerFlow : Time{};
    changes_.add(now, wait);
    solve_at_ = std::min(solve_at_, now + wait);
  }

  void reweigh(uint32_t id, Time now, Time duration) {
    Lane& bundle = lanes_[id];
    const uint32_t count = bundle.flows.size();
    const auto [fewer, more] = std::minmax(count, bundle.weighed);
    if (!approximates() || kStepsOfWeight * (more - fewer) > bundle.weighed) {
      bundle.weighed = count;
      for (const uint32_t lane : bundle.lanes)
        share_.set_weight(lane, kMostLanes * count / bundle.lanes.size());
      solve_within(now, duration);
    }
    if (approximates() && bundle.total_bytes_per_ps > 0) schedule(id, now);
  }

  void close(uint32_t id, Time now, Time duration) {
    for (const uint32_t lane : lanes_[id].lanes) {
      share_.remove(lane);
      lanes_.give_back(lane);
    }
    if (share_.has_changed()) solve_within(now, duration);
  }

  void schedule(uint32_t id, Time now) {
    Lane& bundle = lanes_[id];
    bundle.bytes_per_ps = bundle.total_bytes_per_ps / bundle.flows.size();
    FORETRACE_ASSERT(bundle.bytes_per_ps > 0);
    const double bytes_left = std::max(bundle.flows[0].end - bundle.moved, 0.0);
    ends_.set(id, now + from_picoseconds(bytes_left / bundle.bytes_per_ps));
  }

  void solve(Time now) {
    solve_at_ = kNever;
    poll_();
    const double since_changes_ps = std::exchange(changes_, {}).mean_age_ps(now);
    changed_.clear();
    for (const uint32_t id : share_.solve(approximates())) {
      if (accounts_ != nullptr) accounts_->set_rate(bundle_of_[id], id, share_.total_rate(id), now);
      // A negative total marks the bundle as listed.
      if (std::exchange(lanes_[bundle_of_[id]].total_bytes_per_ps, -1) >= 0)
        changed_.push_back(bundle_of_[id]);
    }
    for (const uint32_t id : changed_) {
      Lane& bundle = lanes_[id];
      bundle.total_bytes_per_ps = 0;
      for (const uint32_t lane : bundle.lanes)
        bundle.total_bytes_per_ps += share_.total_rate(lane).bytes_per_ps;
      bundle.catch_up(now);
      const auto open_ps = static_cast<double>((now - bundle.opened).count());
      const double gain = bundle.total_bytes_per_ps / bundle.flows.size() - bundle.bytes_per_ps;
      bundle.moved += gain * (bundle.bytes_per_ps > 0 ? since_changes_ps : open_ps);
      schedule(id, now);
    }
  }

  const Links& links_;
  bool is_exact_;
  Bandwidth ample_;
  FairShare share_;
  LaneAccounts* accounts_ = nullptr;
  Pool<Lane> lanes_;
  std::vector<uint32_t> bundle_of_;  // each lane
  Deadlines ends_;
  uint64_t flows_ = 0;
  Time solve_at_ = kNever;
  Changes changes_;
  SmallVector<uint32_t, 1> changed_;
  InterruptPoll poll_;
};

}  // namespace foretrace
