// A Fabric finds the routes between ranks from a machine's links, its routing scheme and the
// placement of the ranks.
//
// If a route crosses a failed link, the routing is retried with other random choices. If no retry
// avoids the failed links, the route is a shortest path over the working links.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "replay/network/links.h"
#include "replay/network/means.h"
#include "replay/network/routing/routing.h"
#include "replay/network/routing/shortest.h"
#include "replay/network/shard.h"
#include "replay/network/topology/wiring.h"
#include "replay/support/append.h"
#include "replay/support/prefetch.h"
#include "replay/support/zeroed_array.h"

namespace foretrace {

// Tells an adaptive routing the queueing delay that a network model expects for a packet on `hops`.
class Backlog {
 public:
  virtual ~Backlog() = default;
  [[nodiscard]] virtual double picoseconds(std::span<const Hop> hops) = 0;
};

class Fabric final : private Delays {
 public:
  Fabric(const Topology& topology, const std::string& routing, LinkCosts costs,
         std::vector<Node> node_of_rank, uint64_t seed)
      : links_(topology, std::move(costs), node_of_rank.size()),
        routing_(make_routing(routing, topology)),
        node_of_rank_(std::move(node_of_rank)),
        seats_(links_.node(), node_of_rank_),
        seed_(seed),
        caches_paths_(links_.are_alike() && routing_->kinds_of_route() > 0),
        path_of_kind_(1 + routing_->kinds_of_route()),
        path_of_pair_(node_of_rank_.size() <= kFewRanks ? node_of_rank_.size() * kFewRanks : 0) {
    const auto exists = [&](Node node) { return node < topology.size().nodes; };
    if (!std::ranges::all_of(node_of_rank_, exists))
      fail("the placement does not fit the topology");
  }

  [[nodiscard]] const Links& links() const { return links_; }
  [[nodiscard]] const Routing& routing() const { return *routing_; }
  [[nodiscard]] const std::vector<Node>& node_of_rank() const { return node_of_rank_; }
  [[nodiscard]] const Seats& seats() const { return seats_; }
  [[nodiscard]] uint64_t seed() const { return seed_; }
  [[nodiscard]] bool share_node(Rank one, Rank other) const {
    return node_of_rank_[one] == node_of_rank_[other];
  }

  void prefetch_node_of(Rank rank) const { prefetch(&node_of_rank_[rank]); }

  // These two return the host links of the rank's NIC.
  [[nodiscard]] Hop link_from(Rank rank) const {
    return links_.from_node(node_of_rank_[rank], seats_.nic_of(rank));
  }
  [[nodiscard]] Hop link_to(Rank rank) const {
    return links_.to_node(node_of_rank_[rank], seats_.nic_of(rank));
  }

  [[nodiscard]] bool has_protocol(Rank one, Rank other) const {
    return links_.packets().protocol != nullptr && !share_node(one, other);
  }

  // Returns a packet's route, including the host links. The span is valid until the next call. If
  // `backlog` is null, the routing sees an idle network.
  [[gnu::noinline]] std::span<const Hop> route(Rank from, Rank to, uint64_t packet = 0,
                                               Backlog* backlog = nullptr, uint32_t draws = 1) {
    hops_.clear();
    if (share_node(from, to)) {
      if (links_.node_limit().bandwidth.is_limited())
        hops_.push_back(links_.limit_of(node_of_rank_[to]));
      hops_.push_back(links_.to_rank(to));
      return hops_;
    }
    backlog_ = backlog;
    const Trip trip{node_of_rank_[from],
                    node_of_rank_[to],
                    mix(seed_, uint64_t{from} << 32 | to),
                    packet,
                    *this,
                    draws};
    add_hop(link_from(from));
    routing_->route(trip, hops_);
    if (!links_.failed().empty()) avoid_failures(trip);
    add_hop(link_to(to));
    return hops_;
  }

  // Returns the route `out` together with the return route of its acknowledgements. The result is
  // valid until the next call, and the call invalidates `out`.
  const lossy::Circuit& circuit(Rank from, Rank to, std::span<const Hop> out) {
    circuit_.out.assign(out.begin(), out.end());
    const std::span<const Hop> back = route(to, from);
    circuit_.back.assign(back.begin(), back.end());
    circuit_.measure(links_);
    const double both = circuit_.odds.data * circuit_.odds.acknowledgement;
    if (both < lossy::Circuit::kLeastOdds) {
      fail("from node ", node_of_rank_[from], " to node ", node_of_rank_[to], ", only ",
           std::setprecision(2), 100 * both,
           " % of the packets would arrive and be acknowledged; the limit is 1 %. Check the links' "
           "loss and bit_error_rate");
    }
    return circuit_;
  }

  // Returns the mean time and packet count of a message that has `circuit` to itself.
  lossy::MeanTransfer mean(const lossy::Circuit& circuit, Bytes bytes) {
    return means_.of(links_.packets(), circuit, bytes);
  }
  // Returns the latency, bandwidth and hop count of the first packet's route in an idle network.
  Path path(Rank from, Rank to, Bytes bytes) {
    return caches_paths_ ? paths_[number_of_path(from, to)] : find_path(from, to, bytes);
  }
  // Returns a number that pairs of ranks share only if their paths are alike, or kNone.
  [[gnu::always_inline]] uint32_t number_of_path(Rank from, Rank to) {
    if (!caches_paths_) return kNone;
    if (path_of_pair_.empty()) return number_by_kind(from, to);
    uint32_t& known = path_of_pair_[from * kFewRanks + to];
    if (known == 0) known = number_by_kind(from, to) + 1;
    return known - 1;
  }
  Time latency(Rank from, Rank to) { return path(from, to, 0).latency; }

  [[nodiscard]] bool is_elsewhere(Rank rank) const { return shard != nullptr && !shard->has(rank); }

  bool is_exact = false;     // whether the network models must not approximate for speed
  bool has_windows = false;  // whether the packet model may run in windows
  Shard* shard = nullptr;    // set while this fabric serves one shard of a replay

 private:
  static constexpr size_t kFewRanks = 256;

  [[gnu::always_inline]] uint32_t number_by_kind(Rank from, Rank to) {
    const Node one = node_of_rank_[from];
    const Node other = node_of_rank_[to];
    uint32_t& known = path_of_kind_[one == other ? 0 : 1 + routing_->kind_of_route(one, other)];
    if (known == 0) known = learn_path(from, to) + 1;
    return known - 1;
  }

  [[gnu::always_inline]] void add_hop(Hop hop) { append(hops_, hop.link, hop.link_class); }

  [[nodiscard]] double of(std::span<const Hop> hops) override {
    double delay = backlog_ != nullptr ? backlog_->picoseconds(hops) : 0;
    for (const Hop& hop : hops) {
      if (links_.failed().contains(hop.link)) return std::numeric_limits<double>::infinity();
      delay += static_cast<double>(links_.cost(hop).latency.count());
    }
    return delay;
  }

  [[gnu::noinline]] Path find_path(Rank from, Rank to, Bytes bytes) {
    if (!has_protocol(from, to)) return links_.path(route(from, to), bytes);
    const lossy::Circuit& own = circuit(from, to, route(from, to));
    return {mean(own, bytes).arriving, {}, own.hops()};
  }

  [[gnu::noinline]] uint32_t learn_path(Rank from, Rank to) {
    const Path path = links_.path(route(from, to), 0);
    const auto [entry, is_new] = number_of_path_.try_emplace(path, paths_.size());
    if (is_new) paths_.push_back(path);
    return entry->second;
  }

  void avoid_failures(Trip trip) {
    constexpr int kRetries = 8;
    const auto has_failed = [&](const Hop& hop) { return links_.failed().contains(hop.link); };
    for (int retry = 0; std::ranges::any_of(hops_, has_failed); ++retry) {
      hops_.resize(1);
      trip.pair = mix(trip.pair, retry);
      if (retry < kRetries && routing_->pieces() > 1) {
        routing_->route(trip, hops_);
        continue;
      }
      const Topology& topology = links_.topology();
      if (!working_links_) {
        working_links_.emplace(topology, links_.failed());
        first_detour_class_ = routing_->channel_classes();
      }
      const auto distances = working_links_->distances_to(topology.switch_of(trip.to));
      if (distances[topology.switch_of(trip.from)] == kNone) refuse_cut(trip.from, trip.to);
      append_shortest(*working_links_, topology, trip, Pick::kByPair, first_detour_class_, hops_);
    }
  }

  // Reports that failed links separate two nodes. The error lists the failed links around the
  // smaller of the two disconnected parts.
  [[noreturn]] void refuse_cut(Node from, Node to) {
    constexpr size_t kMostNamed = 12;
    const Topology& topology = links_.topology();
    const auto part_of = [&](Node node) {
      return working_links_->distances_to(topology.switch_of(node));
    };
    const auto outside = [&](Node node) { return std::ranges::count(part_of(node), kNone); };
    const std::span<const uint32_t> part = part_of(outside(from) >= outside(to) ? from : to);
    std::set<std::pair<Switch, Switch>> cut;
    for (const LinkId link : links_.failed()) {
      const LinkEnds ends = topology.ends(link).value_or(LinkEnds{});
      if (part[ends.from] != kNone && part[ends.to] == kNone)
        cut.insert(std::minmax(ends.from, ends.to));
    }
    std::string names;
    size_t named = 0;
    for (const auto& [one, other] : cut) {
      if (++named <= kMostNamed)
        names +=
            concat(named > 1 ? ", [" : "[", links_.name_of(one), ", ", links_.name_of(other), "]");
    }
    fail("no route from node ", from, " to node ", to,
         ": network.failed_links cuts them apart, at ", names,
         named > kMostNamed ? concat(" and ", named - kMostNamed, " more") : "");
  }

  Links links_;
  std::unique_ptr<Routing> routing_;
  std::vector<Node> node_of_rank_;
  Seats seats_;
  uint64_t seed_;
  std::optional<Wiring> working_links_;  // the working links, built for the first detour
  uint32_t first_detour_class_ = 0;
  Backlog* backlog_ = nullptr;
  std::vector<Hop> hops_;
  bool caches_paths_;  // whether paths can be cached by Routing::kind_of_route()
  // For each kind of route, the index of its path in paths_ plus one, or 0 if the path is not yet
  // known. Kind 0 is a message within a node.
  ZeroedArray<uint32_t> path_of_kind_;
  std::vector<uint32_t> path_of_pair_;  // the same by sender and receiver, if the ranks are few
  std::vector<Path> paths_;
  std::map<Path, uint32_t> number_of_path_;
  lossy::Circuit circuit_;
  lossy::Means means_;
};

}  // namespace foretrace
