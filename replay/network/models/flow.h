// The flow network model: transfers are fluid flows that share each link's bandwidth by max-min
// fairness. A flow occupies all links of its route from its start until its last byte has left, and
// arrives one route latency later. A transfer that is split over several routes (pieces.h) has one
// flow per piece. See Bertsekas and Gallager, Data Networks, chapter 6.
//
// With an adaptive routing and several ranks on each node, all traffic from one NIC to another is
// one bundle (bundles.h). Its first messages each choose routes, and all its messages then share
// those routes, as their packets would. A busy bundle may never empty, so a route that has more
// backlog than the NIC is chosen anew, at most once in the time that its backlog takes.
//
// Left out: acknowledgements, buffers, queueing delay, and back-pressure.
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replay/network/models/buckets.h"
#include "replay/network/models/bundles.h"
#include "replay/network/models/departures.h"
#include "replay/network/models/known_routes.h"
#include "replay/network/models/lone_flows.h"
#include "replay/network/models/pieces.h"
#include "replay/network/network.h"
#include "replay/support/append.h"
#include "replay/support/assert.h"
#include "replay/support/interrupt.h"

namespace foretrace {

class FlowNetwork : public Network {
 public:
  FlowNetwork(Fabric& fabric, Usage* usage, bool is_exact = false)
      : fabric_(fabric),
        usage_(usage),
        merges_nics_(fabric.routing().adapts() &&
                     fabric.node_of_rank().size() >= kFewestMerged * fabric.seats().nodes()),
        has_shortcuts_(!is_exact && !fabric.is_exact && fabric.routing().pieces() == 1 &&
                       !fabric.routing().adapts() && fabric.links().node_limit().burst == 0 &&
                       fabric.links().packets().protocol == nullptr),
        bundles_(fabric.links(), is_exact || fabric.is_exact,
                 has_shortcuts_ ? fabric.links().ample() : Bandwidth{}),
        lone_(bundles_.share()),
        // With store-and-forward switching, a path depends on the message's size.
        known_(has_shortcuts_ && usage == nullptr && fabric.links().packets().cut_through
                   ? fabric.node_of_rank().size()
                   : 0),
        flows_from_(fabric.links().count()),
        pieces_(fabric),
        buckets_(fabric.links().node_limit()) {
    if (usage != nullptr && merges_nics_) bundles_.report_to(accounts_);
    transfers_.reserve(kUsualUnderWay * fabric.node_of_rank().size());
  }

  std::optional<Delivery> start(const Transfer& transfer) override {
    if (transfer.bytes == 0) {
      if (usage_ != nullptr)
        usage_->carry_empty(fabric_.links(), fabric_.route(transfer.from, transfer.to));
      return deliver_alone(transfer, fabric_.path(transfer.from, transfer.to, 0));
    }
    if (transfer.is_light) {
      const Path path = fabric_.path(transfer.from, transfer.to, transfer.bytes);
      if (usage_ != nullptr) {
        usage_->carry_fluid(fabric_.links(), fabric_.route(transfer.from, transfer.to), transfer,
                            transfer.bytes);
      }
      return deliver_alone(transfer, path);
    }
    transfers_.announce(transfer);
    return std::nullopt;
  }

  [[nodiscard]] bool spares_light() const override {
    return has_shortcuts_ && fabric_.seats().nodes() == fabric_.node_of_rank().size();
  }

  [[nodiscard]] Time now() const final { return now_; }
  // Rates are recomputed once for all changes at the same time, including the transfers that
  // deliveries at that time trigger.
  Instant next_event() final {
    // If there are many lone flows, their messages are fetched when they end.
    const auto soon = [&](std::span<const uint32_t> messages) {
      if (!has_shortcuts_ || !bundles_.is_idle() || lone_.are_few()) expects(messages);
      if (fabric_.node_of_rank().size() <= kRanksInCache) return;
      known_.expect(transfers_.upcoming(),
                    [&](LinkId link) { bundles_.share().prefetch_link(link); });
    };
    if (const bool is_due = transfers_.next(now_) <= now_; is_due && has_shortcuts_) {
      transfers_.release<false>(fabric_, now_, [&](uint32_t id) { depart_whole(id); }, soon);
    } else if (is_due) {
      transfers_.release(fabric_, now_, [&](uint32_t id) { depart(id); }, soon);
    }
    next_ = delivered_.empty()
                ? std::min({transfers_.next(now_), bundles_.next(now_), lone_.next()})
                : now_;
    return {next_, Instant::kInsideNodes};
  }

  void run(Instant /*end*/, std::vector<Delivery>& deliveries) final {
    FORETRACE_ASSERT(next_ >= now_);
    now_ = next_;
    lone_.end_due(
        now_, [&](const auto& ends) { fetch(ends); }, [&](uint32_t id) { finish_flow(id); });
    const auto soon = [&](const Bundles::Flow& flow) {
      prefetch<sizeof(transfers_[0])>(&transfers_[flow.transfer]);
      delivers_soon(flow.message);
    };
    bundles_.end_due(now_, soon, [&](const Bundles::Flow& flow, uint32_t bundle, bool is_last) {
      return end_flow(flow, bundle, is_last);
    });
    deliveries.swap(delivered_);
  }

 protected:
  struct Progress {
    Time departed;
    Time latency;
    double hop_bytes;
    uint32_t flows;
  };

  // What the model keeps of a lane of Bundles.
  struct Lane {
    Node bucket = kNone;  // the node whose token bucket the lane's flows wait for
    LinkId first_link = 0;
    uint64_t nics = 0;  // for the bundle between two NICs, its key in between_nics_
    Bytes bytes = 0;    // of its flows
    Time kept_until{};
    std::vector<Hop> route;  // kept only for an adaptive routing
  };

  // The fewest ranks per node, on average, for which the traffic between two NICs is one bundle.
  static constexpr uint32_t kFewestMerged = 4;
  static constexpr size_t kRanksInCache = 1024;

  void depart(uint32_t id) {
    poll_();
    // Count one extra flow, so that the transfer cannot finish before all its flows are added.
    transfers_[id].progress = {.departed = now_, .flows = 1};
    add_flows(id);
    finish_flow(id);
  }

  void add_burst(uint32_t id, std::span<const Hop> route, Bytes bytes) {
    const Links& links = fabric_.links();
    const Bytes passing = buckets_.take(links.ends(route.front()).from, bytes, now_);
    if (passing > 0 && links.goodput(route.back()).is_limited())
      add_flow(id, route.last(1), passing);
    if (passing < bytes) add_flow(id, route, bytes - passing);
  }

  // Creates the flows of a transfer that leaves now, and sets the transfer's latency and hop count.
  virtual void add_flows(uint32_t id) {
    const Transfer& transfer = transfers_[id].transfer;
    if (merges_nics_ && !fabric_.share_node(transfer.from, transfer.to) &&
        fabric_.links().cost(fabric_.link_from(transfer.from)).bandwidth.is_limited())
      return join_nics(id);
    pieces_.each(transfer, [&](std::span<const Hop> route, Bytes bytes) {
      const Path path = count_piece(id, route, bytes);
      if (fabric_.links().can_burst(route)) return add_burst(id, route, bytes);
      if (path.narrowest.is_limited()) add_flow(id, route, bytes);
    });
  }

  // Lets a transfer with one route leave, as a lone flow if it can. One that has to wait for an
  // earlier transfer finds that transfer on its links, so lone flows need not be listed in order.
  [[gnu::flatten]] void depart_whole(uint32_t id) {
    poll_();
    auto& [transfer, progress, order] = transfers_[id];
    const KnownRoutes::Route* known = known_.find(transfer.from, transfer.to);
    const auto is_free = [&](LinkId link) { return bundles_.share().is_free(link); };
    if (known == nullptr || !std::ranges::all_of(known->links(), is_free)) return depart_routed(id);
    count_path(id, known->path, transfer.bytes);
    depart_alone(id, known->links(), known->path);
  }

  void depart_alone(uint32_t id, std::span<const LinkId> limits, const Path& path) {
    auto& [transfer, progress, order] = transfers_[id];
    progress.departed = now_;
    progress.flows = 1;
    if (limits.empty()) return finish_flow(id);
    lone_.add(id, limits, now_, checked(now_ + std::max(transfer.bytes / path.narrowest, Time{1})));
  }

  [[gnu::flatten, gnu::noinline]] void depart_routed(uint32_t id) {
    auto& [transfer, progress, order] = transfers_[id];
    std::span<const Hop> route = fabric_.route(transfer.from, transfer.to, first_packet(transfer));
    limits_.clear();
    bool is_alone = true;
    for (const Hop& hop : route) {
      if (!bundles_.can_limit(hop)) continue;
      limits_.push_back(hop.link);
      is_alone &= bundles_.share().is_free(hop.link);
    }
    if (!is_alone) {
      lone_.meet(limits_, now_, [&](LoneFlows::Rest rest) {
        if (route.data() != kept_route_.data()) {
          kept_route_.assign(route.begin(), route.end());
          route = kept_route_;
        }
        share_links(rest);
      });
      if (!transfers_.is_first_in_order(id)) return;
    }
    const Path path = count_piece(id, route, transfer.bytes);
    if (!is_alone) {
      progress.departed = now_;
      return add_flow(id, route, transfer.bytes);
    }
    known_.keep(transfer.from, transfer.to, path, limits_);
    depart_alone(id, limits_, path);
  }

  // Hands a flow that was alone to the solver.
  [[gnu::noinline]] void share_links(LoneFlows::Rest rest) {
    auto& [transfer, progress, order] = transfers_[rest.transfer];
    transfers_.is_first_in_order(rest.transfer);
    progress.flows = 0;
    add_flow(rest.transfer, fabric_.route(transfer.from, transfer.to, first_packet(transfer)),
             transfer.bytes, {}, rest.share);
  }

  void fetch(const auto& ends) {
    for (const auto& [time, end] : ends) prefetch<sizeof(transfers_[0])>(&transfers_[end.transfer]);
    ending_.clear();
    for (const auto& [time, end] : ends) {
      ending_.push_back(transfers_[end.transfer].transfer.message);
    }
    expects(ending_);
  }

  Path count_piece(uint32_t id, std::span<const Hop> route, Bytes bytes) {
    const Path path = fabric_.links().path(route, bytes);
    count_path(id, path, bytes);
    if (usage_ != nullptr)
      usage_->carry_fluid(fabric_.links(), route, transfers_[id].transfer, bytes);
    return path;
  }

  void count_path(uint32_t id, const Path& path, Bytes bytes) {
    Progress& progress = transfers_[id].progress;
    progress.latency = std::max(progress.latency, path.latency);
    progress.hop_bytes += static_cast<double>(bytes) * path.hops;
  }

  // Adds a transfer to the bundle between its two NICs. While that bundle has few lanes, each piece
  // of the transfer opens another.
  void join_nics(uint32_t id) {
    const Transfer& transfer = transfers_[id].transfer;
    const uint64_t nics =
        (uint64_t{fabric_.link_from(transfer.from).link} << 32) + fabric_.link_to(transfer.to).link;
    uint32_t& bundle = between_nics_.try_emplace(nics, kNone).first->second;
    const auto join = [&](uint32_t lane, Bytes bytes) {
      count_path(id, fabric_.links().path(lanes_[lane].route, bytes), bytes);
      start_flow(id, lane, lanes_[lane].route, bytes);
    };
    const size_t open = bundle == kNone ? 0 : bundles_.lanes_of(bundle).size();
    if (open == Bundles::kMostLanes) {
      const uint32_t lane =
          bundles_.lanes_of(bundle)[(first_packet(transfer) + transfer.from) % open];
      if (now_ >= lanes_[lane].kept_until) reconsider(bundle, lane, transfer);
      return join(lane, transfer.bytes);
    }
    const auto open_lane = [&](std::span<const Hop> route, Bytes bytes) {
      const uint32_t lane = bundles_.add_lane(route, bundle);
      describe(lane, route).nics = nics;
      if (bundle == kNone) bundle = lane;
      if (usage_ != nullptr) accounts_.open(bundle, lane, route, now_);
      join(lane, bytes);
    };
    pieces_.each(transfer, open_lane, Bundles::kMostLanes - open);
  }

  // Gives a lane another route if its own has become the bottleneck.
  void reconsider(uint32_t bundle, uint32_t id, const Transfer& transfer) {
    Lane& lane = lanes_[id];
    const double leaving_ps = pieces_.held_ps(lane.route.front(), transfer.bytes);
    double longest_ps = 0;
    for (const Hop& hop : std::span(lane.route).first(lane.route.size() - 1))
      longest_ps = std::max(longest_ps, pieces_.held_ps(hop));
    if (longest_ps <= leaving_ps) return;
    lane.kept_until = now_ + from_picoseconds(longest_ps);
    pieces_.release(lane.route, lane.bytes);
    const auto take = [&](std::span<const Hop> route, Bytes) {
      if (std::ranges::equal(route, lane.route, {}, &Hop::link, &Hop::link)) return;
      lane.route.assign(route.begin(), route.end());
      bundles_.reroute(id, route);
      if (usage_ != nullptr) accounts_.open(bundle, id, route, now_);
    };
    pieces_.each(transfer, take, 1);
    pieces_.hold(lane.route, lane.bytes);
  }

  Lane& describe(uint32_t id, std::span<const Hop> route) {
    const Links& links = fabric_.links();
    if (id >= lanes_.size()) lanes_.resize(id + 1);
    Lane& lane = lanes_[id];
    lane.bucket = links.can_burst(route) ? links.ends(route.front()).from : kNone;
    lane.first_link = route.front().link;
    lane.nics = 0;
    lane.kept_until = {};
    if (fabric_.routing().adapts()) lane.route.assign(route.begin(), route.end());
    return lane;
  }

  [[gnu::noinline]] void add_flow(uint32_t id, std::span<const Hop> route, Bytes bytes,
                                  Bandwidth most = {}, double share = 1) {
    const uint32_t lane = bundles_.on_route(route, most);
    describe(lane, route);
    start_flow(id, lane, route, bytes, share);
  }

  void start_flow(uint32_t id, uint32_t lane, std::span<const Hop> route, Bytes bytes,
                  double share = 1) {
    pieces_.hold(lanes_[lane].route, bytes);
    lanes_[lane].bytes += bytes;
    ++transfers_[id].progress.flows;
    const double shared_bytes = static_cast<double>(bytes) * ++flows_from_[route.front().link];
    const double expected_ps = shared_bytes / fabric_.links().goodput(route.front()).bytes_per_ps;
    bundles_.add({id, lane, transfers_[id].transfer.message, bytes}, now_,
                 from_picoseconds(std::min(expected_ps, 1e15)), share);
  }

  // Returns how long the flow took.
  Time end_flow(const Bundles::Flow& flow, uint32_t bundle, bool is_last) {
    Lane& lane = lanes_[flow.lane];
    lane.bytes -= flow.bytes;
    const Time duration = now_ - transfers_[flow.transfer].progress.departed;
    pieces_.release(lane.route, flow.bytes);
    --flows_from_[lane.first_link];
    if (lane.bucket != kNone) buckets_.has_passed(lane.bucket, now_);
    if (const uint64_t nics = lanes_[bundle].nics; nics != 0) {
      if (usage_ != nullptr) count_between_nics(flow, bundle, is_last);
      if (is_last) between_nics_.erase(nics);
    }
    finish_flow(flow.transfer);
    return duration;
  }

  [[gnu::noinline]] void count_between_nics(const Bundles::Flow& flow, uint32_t bundle,
                                            bool is_last) {
    accounts_.draw(bundle, flow.bytes, now_, [&](std::span<const Hop> route, Bytes bytes) {
      usage_->carry_fluid(fabric_.links(), route, transfers_[flow.transfer].transfer, bytes);
    });
    if (is_last) accounts_.close(bundle);
  }

  void finish_flow(uint32_t id) {
    const Transfer& transfer = transfers_[id].transfer;
    Progress& progress = transfers_[id].progress;
    if (--progress.flows > 0) return;
    const auto bytes = static_cast<double>(std::max<Bytes>(transfer.bytes, 1));
    append(delivered_, transfer.message, progress.hop_bytes / bytes, now_,
           checked(now_ + progress.latency));
    transfers_.has_left(id);
    transfers_.forget(id);
  }

  Fabric& fabric_;
  Usage* usage_;
  bool merges_nics_;
  bool has_shortcuts_;  // whether there are lone flows, light transfers and ample links
  Bundles bundles_;
  LaneAccounts accounts_;  // of the bundles between NICs, if the usage is counted
  LoneFlows lone_;
  KnownRoutes known_;
  ZeroedArray<uint32_t> flows_from_;  // by the first link of their routes
  Pieces pieces_;
  Buckets buckets_;
  Departures<Progress> transfers_;
  LargeVector<Lane> lanes_;
  std::unordered_map<uint64_t, uint32_t> between_nics_;
  std::vector<Delivery> delivered_;
  // Scratch space.
  SmallVector<LinkId, 16> limits_;
  std::vector<Hop> kept_route_;
  SmallVector<uint32_t, 1> ending_;
  Time now_{};
  Time next_{};
  InterruptPoll poll_;
};

}  // namespace foretrace
