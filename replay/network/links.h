// All links of a machine, with their costs. Link ids are assigned in this order: the topology's
// links, two host links per NIC, one shared-memory link per rank, and one link per node that
// models the node's total shared-memory bandwidth.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "replay/network/lossy/link_protocol.h"
#include "replay/network/seats.h"
#include "replay/network/topology/topology.h"

namespace foretrace {

struct LinkCost {
  Time latency{};
  Bandwidth bandwidth;
  lossy::Odds odds = {};
  double joules_per_byte = 0;

  // Returns the probability that a data packet or an acknowledgement survives this link.
  [[nodiscard]] double delivers(bool is_acknowledgement) const {
    return is_acknowledgement ? odds.acknowledgement : odds.data;
  }
  bool operator==(const LinkCost&) const = default;
};

// A token-bucket limit on the total bandwidth of all messages within one node.
struct NodeLimit {
  Bandwidth bandwidth;
  Bytes burst = 0;
};

struct PacketFormat {
  Bytes payload = 1;
  Bytes header = 0;
  Bytes acknowledgement = 0;
  bool host_headers = true;  // whether host links carry headers and acknowledgements
  bool cut_through = true;
  bool output_queues = true;
  Bytes buffer = 0;  // per virtual channel; 0 means enough to keep the link busy
  uint32_t virtual_channels = 1;
  // The remaining fields apply only under a link protocol, which recovers from lost packets.
  const lossy::LinkProtocol* protocol = nullptr;
  uint32_t batch = 1;
  Time signing{};
  Time coding{};

  [[nodiscard]] uint64_t packets_of(Bytes bytes) const {
    return std::max<uint64_t>((bytes + payload - 1) / payload, 1);
  }
  // Returns a packet's size on the wire under a link protocol. A network-coded packet also carries
  // one coefficient byte for each packet of its batch.
  [[nodiscard]] Bytes framed(bool is_acknowledgement) const {
    return is_acknowledgement ? acknowledgement
                              : payload + header + (protocol->is_coded ? batch : 0);
  }
  // Rejects a message that is too large for the models that simulate every packet.
  void check_packets(Bytes bytes) const {
    if (bytes >> 32 < payload) return;
    fail("a message of ", bytes,
         " bytes is over the limit of 2^32 packets; use the flow network, or a larger "
         "network.packet.payload");
  }
};

struct LinkCosts {
  std::vector<LinkCost> by_class;
  LinkCost host;
  LinkCost shared_memory;
  NodeLimit node_limit;
  std::unordered_map<LinkId, LinkCost> changed;  // links whose cost differs from their class's
  std::unordered_set<LinkId> failed;
  PacketFormat packets;
  NodeDesign node;
  std::vector<std::string> switch_names;  // empty unless the topology is a graph
};

// The latency, bottleneck bandwidth and hop count of a route, for a message without contention.
struct Path {
  Time latency{};
  Bandwidth narrowest;
  uint32_t hops = 0;

  auto operator<=>(const Path&) const = default;
};

class Links {
 public:
  Links(const Topology& topology, LinkCosts costs, Rank ranks)
      : topology_(topology),
        costs_(std::move(costs)),
        host_class_(topology.link_classes().size()),
        first_host_(topology.size().link_ids),
        first_memory_(first_host_ + 2 * topology.size().nodes * costs_.node.nics),
        first_limit_(first_memory_ + ranks),
        count_(uint64_t{first_limit_} +
               (node_limit().bandwidth.is_limited() ? topology.size().nodes : 0)),
        payload_share_(static_cast<double>(packets().payload) /
                       static_cast<double>(packets().payload + packets().header)) {
    if (packets().protocol != nullptr) payload_share_ = 1;
    if (costs_.by_class.size() != host_class_) fail("the links do not fit the topology");
    costs_.by_class.push_back(costs_.host);
    costs_.by_class.push_back(costs_.shared_memory);
    costs_.by_class.push_back({{}, node_limit().bandwidth});
  }

  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] const NodeDesign& node() const { return costs_.node; }
  [[nodiscard]] const PacketFormat& packets() const { return costs_.packets; }
  [[nodiscard]] const std::unordered_set<LinkId>& failed() const { return costs_.failed; }
  [[nodiscard]] std::string name_of(Switch at) const {
    return costs_.switch_names.empty() ? concat(at) : costs_.switch_names[at];
  }
  [[nodiscard]] uint64_t count() const { return count_; }

  // Three link classes follow the topology's classes: host links, shared memory, and node limits.
  [[nodiscard]] Hop from_node(Node node, uint32_t nic) const {
    return {first_host_ + 2 * (node * costs_.node.nics + nic), host_class_};
  }
  [[nodiscard]] Hop to_node(Node node, uint32_t nic) const {
    return {from_node(node, nic).link + 1, host_class_};
  }
  [[nodiscard]] bool leaves_node(const Hop& hop) const {
    return hop.link_class == host_class_ && (hop.link - first_host_) % 2 == 0;
  }
  [[nodiscard]] bool enters_node(const Hop& hop) const {
    return hop.link_class == host_class_ && !leaves_node(hop);
  }
  [[nodiscard]] bool is_inside_node(const Hop& hop) const { return hop.link_class > host_class_; }
  // Returns the shared-memory link into `rank`. The receiver's core copies the data, so all
  // messages to one rank share this link.
  [[nodiscard]] Hop to_rank(Rank rank) const { return {first_memory_ + rank, host_class_ + 1}; }
  [[nodiscard]] const NodeLimit& node_limit() const { return costs_.node_limit; }
  [[nodiscard]] Hop limit_of(Node node) const { return {first_limit_ + node, host_class_ + 2}; }
  [[nodiscard]] bool can_burst(std::span<const Hop> route) const {
    return node_limit().burst > 0 && route.front().link_class == host_class_ + 2;
  }

  // Returns the two ends of a link. For a host link they are its node and its switch. For a
  // shared-memory link both ends are its rank, and for a node limit both are its node.
  [[nodiscard]] LinkEnds ends(const Hop& hop) const {
    if (hop.link < first_host_) return topology_.ends(hop.link).value_or(LinkEnds{});
    if (hop.link >= first_memory_) {
      const uint32_t own = hop.link - (hop.link >= first_limit_ ? first_limit_ : first_memory_);
      return {own, own, hop.link_class};
    }
    const Node node = (hop.link - first_host_) / 2 / costs_.node.nics;
    LinkEnds ends{node, topology_.switch_of(node), hop.link_class};
    if (!leaves_node(hop)) std::swap(ends.from, ends.to);
    return ends;
  }

  [[nodiscard]] const LinkCost& cost(const Hop& hop) const {
    return costs_.changed.empty() ? costs_.by_class[hop.link_class] : changed_cost(hop);
  }
  [[nodiscard]] bool has_headers(const Hop& hop) const {
    return hop.link_class < host_class_ + (packets().host_headers ? 1 : 0);
  }
  // Returns the bandwidth that headers leave for the payload of full packets. Under a link protocol
  // this is the whole bandwidth, because the protocol counts headers itself.
  [[nodiscard]] Bandwidth goodput(const Hop& hop) const {
    return {cost(hop).bandwidth.bytes_per_ps * (has_headers(hop) ? payload_share_ : 1)};
  }

  // Returns the shortest latency of any link outside the nodes.
  [[nodiscard]] Time shortest_latency() const {
    Time shortest = kLongestTime;
    for (const LinkCost& each : std::span(costs_.by_class).first(host_class_ + 1))
      shortest = std::min(shortest, each.latency);
    for (const auto& [link, each] : costs_.changed) shortest = std::min(shortest, each.latency);
    return shortest;
  }

  // Returns a bandwidth that stands for none: a link with it could only fill up with a million
  // flows.
  [[nodiscard]] Bandwidth ample() const {
    double fastest = 0;
    for (const LinkCost& each : std::span(costs_.by_class).first(host_class_))
      fastest = std::max(fastest, each.bandwidth.bytes_per_ps);
    for (const auto& [link, each] : costs_.changed)
      fastest = std::max(fastest, each.bandwidth.bytes_per_ps);
    return {std::max(0x1p20 * fastest, Bandwidth::per_second(1e15).bytes_per_ps)};
  }

  // Returns whether a route's Path depends only on the classes of its links.
  [[nodiscard]] bool are_alike() const {
    return costs_.changed.empty() && costs_.failed.empty() && packets().cut_through &&
           packets().protocol == nullptr;
  }
  [[nodiscard]] Path path(std::span<const Hop> route, Bytes bytes) const {
    Path path{.hops = route.size() > 2 ? static_cast<uint32_t>(route.size() - 2) : 0};
    for (const Hop& hop : route) {
      path.latency = checked(path.latency + cost(hop).latency);
      path.narrowest.bytes_per_ps =
          std::min(path.narrowest.bytes_per_ps, goodput(hop).bytes_per_ps);
    }
    if (packets().cut_through || is_inside_node(route.back())) return path;
    // With store-and-forward switching, every link except the narrowest adds one packet's
    // serialization time to the latency.
    const Bytes packet = std::min(bytes, packets().payload);
    for (const Hop& hop : route) path.latency = checked(path.latency + packet / goodput(hop));
    path.latency -= packet / path.narrowest;
    return path;
  }

 private:
  [[nodiscard, gnu::noinline]] const LinkCost& changed_cost(const Hop& hop) const {
    const auto own = costs_.changed.find(hop.link);
    return own != costs_.changed.end() ? own->second : costs_.by_class[hop.link_class];
  }

  const Topology& topology_;
  LinkCosts costs_;
  uint32_t host_class_;
  LinkId first_host_;
  LinkId first_memory_;
  LinkId first_limit_;
  uint64_t count_;
  double payload_share_;
};

}  // namespace foretrace
