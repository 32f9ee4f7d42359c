// Where each rank runs inside its node, and what it costs to move data there.
//
// Copying a byte that no cache holds moves three bytes through memory: the source is read, the
// destination is read before it is written (write-allocate), and it is written back. The share of a
// rank's buffers that miss the caches rises linearly from 0, when they fill half of the rank's
// share of the caches, to 1 when they are twice that share.
//
// Left out: non-temporal stores, the NIC's own memory traffic, and the traffic of compute.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "replay/network/transfer.h"
#include "replay/support/packing.h"

namespace foretrace {

// The layout of a node and the costs of its parts. replay/machine/node_design.py fills it in.
struct NodeDesign {
  uint32_t cores = 1;
  uint32_t cores_per_rank = 1;
  uint32_t cores_per_cache = 1;  // of the last-level cache
  uint32_t domains = 1;
  uint32_t sockets = 1;
  uint32_t nics = 1;
  bool is_cyclic = false;    // whether consecutive ranks go to different sockets
  bool has_traffic = false;  // whether messages and copies load the caches and the memory
  Bytes private_cache = 0;   // a core's own caches
  Bytes shared_cache = 0;    // one last-level cache
  // The picoseconds per byte of one core that copies within the last-level cache, within its NUMA
  // domain, and from another socket.
  double cached_ps = 0;
  double uncached_ps = 0;
  double remote_ps = 0;
  // The picoseconds per byte of the parts that cores share.
  double cache_ps = 0;
  double domain_ps = 0;
  double socket_link_ps = 0;
  Time socket_latency{};
  Time message_gap{};         // the shortest time between two messages of a NIC
  double io_ps_per_byte = 0;  // of everything that enters and leaves a node

  FORETRACE_FIELDS(cores, cores_per_rank, cores_per_cache, domains, sockets, nics, is_cyclic,
                   has_traffic, private_cache, shared_cache, cached_ps, uncached_ps, remote_ps,
                   cache_ps, domain_ps, socket_link_ps, socket_latency, message_gap, io_ps_per_byte)

  [[nodiscard]] bool limits_nics() const { return message_gap > Time{} || io_ps_per_byte > 0; }

  // Returns whether a message's time depends on where in a node its ranks run.
  [[nodiscard]] bool has_inner_costs() const {
    return has_traffic || socket_link_ps > 0 || socket_latency > Time{};
  }
};

// A rank's place. The node, cache, domain and socket are numbers among all the parts that the job
// uses, in one sequence.
struct Seat {
  uint32_t node;
  uint32_t cache;
  uint32_t domain;
  uint32_t socket;
  uint32_t nic;   // among the NICs of the rank's node
  uint32_t kind;  // the same for the same place in nodes with equally many ranks
};

class Seats {
 public:
  Seats(const NodeDesign& design, std::span<const Node> node_of_rank) : design_(design) {
    std::unordered_map<Node, Occupants> nodes;
    for (const Node node : node_of_rank) ++nodes[node].ranks;
    nodes_ = nodes.size();
    if (!design.has_inner_costs() && design.nics == 1) return;
    for (const Node node : node_of_rank) seats_.push_back(seat_among(nodes[node]));
  }

  [[nodiscard]] const NodeDesign& design() const { return design_; }
  [[nodiscard]] const Seat& operator[](Rank rank) const { return seats_[rank]; }
  [[nodiscard]] uint32_t nic_of(Rank rank) const { return design_.nics > 1 ? seats_[rank].nic : 0; }
  [[nodiscard]] uint32_t kind_of(Rank rank) const { return seats_.empty() ? 0 : seats_[rank].kind; }
  [[nodiscard]] size_t nodes() const { return nodes_; }
  [[nodiscard]] size_t parts() const { return ranks_on_.size(); }
  [[nodiscard]] uint32_t ranks_on(uint32_t part) const { return ranks_on_[part]; }

  [[nodiscard]] bool is_remote(Rank one, Rank other) const {
    return seats_[one].socket != seats_[other].socket;
  }
  // Returns whether the cells of shared memory between two ranks of a node have further to go than
  // between two neighbouring cores, which the MPI overheads describe.
  [[nodiscard]] bool moves_cells(Rank one, Rank other) const {
    return design_.cores_per_cache > 1 ? seats_[one].cache != seats_[other].cache
                                       : is_remote(one, other);
  }

  // Returns the share of `buffers` bytes that the rank's caches cannot keep.
  [[nodiscard]] double missed(Rank rank, Bytes buffers) const {
    const double cache = static_cast<double>(design_.private_cache) +
                         static_cast<double>(design_.shared_cache) / ranks_on_[seats_[rank].cache];
    return std::clamp((static_cast<double>(buffers) / std::max(cache, 1.0) - 0.5) / 1.5, 0.0, 1.0);
  }

  // Returns one core's picoseconds to copy a byte, if the share `missed` is not in a cache.
  [[nodiscard]] double copy_ps(double missed, bool is_remote = false) const {
    const double far_ps = is_remote ? design_.remote_ps : design_.uncached_ps;
    return design_.cached_ps + missed * std::max(far_ps - design_.cached_ps, 0.0);
  }

  // Returns the picoseconds per byte that the rank's share of its cache and its memory allows, when
  // all ranks of the node copy or reduce at once.
  [[nodiscard]] double shared_copy_ps(Rank rank, double missed) const {
    const Seat& seat = seats_[rank];
    return std::max(2 * design_.cache_ps * ranks_on_[seat.cache],
                    3 * missed * design_.domain_ps * ranks_on_[seat.domain]);
  }

 private:
  struct Occupants {
    uint32_t ranks = 0;
    uint32_t seated = 0;
    uint32_t first_part = 0;
    uint32_t first_kind = 0;
  };

  // Ranks take consecutive cores. If they are dealt to the sockets in turn, two ranks still stay
  // together, as Open MPI places them. In the order of their cores, equal shares of the ranks use
  // each NIC.
  Seat seat_among(Occupants& node) {
    const uint64_t cores = design_.cores;
    const uint32_t caches = (cores + design_.cores_per_cache - 1) / design_.cores_per_cache;
    if (node.seated == 0) {
      node.first_part = ranks_on_.size();
      node.first_kind = first_kinds_.try_emplace(node.ranks, kinds_).first->second;
      kinds_ = std::max(kinds_, node.first_kind + node.ranks);
      ranks_on_.resize(ranks_on_.size() + 1 + caches + design_.domains + design_.sockets);
    }
    const uint64_t place = node.seated++;
    const uint64_t width = std::clamp<uint64_t>(cores / node.ranks, 1, design_.cores_per_rank);
    const uint64_t turns = design_.is_cyclic && node.ranks > 2 ? design_.sockets : 1;
    const uint64_t core = (place % turns * (cores / turns) + place / turns * width) % cores;
    const uint64_t in_core_order = place % turns * (node.ranks / turns) + place / turns;
    const auto part = [&](uint32_t first, uint64_t nth) {
      ++ranks_on_[first + nth];
      return static_cast<uint32_t>(first + nth);
    };
    const uint32_t first_domain = node.first_part + 1 + caches;
    return {node.first_part,
            part(node.first_part + 1, core / design_.cores_per_cache),
            part(first_domain, core * design_.domains / cores),
            part(first_domain + design_.domains, core * design_.sockets / cores),
            static_cast<uint32_t>(in_core_order * design_.nics / node.ranks),
            static_cast<uint32_t>(node.first_kind + place)};
  }

  NodeDesign design_;
  size_t nodes_ = 0;
  uint32_t kinds_ = 0;
  std::unordered_map<uint32_t, uint32_t> first_kinds_;  // by the ranks on a node
  std::vector<Seat> seats_;
  std::vector<uint32_t> ranks_on_;  // by part
};

}  // namespace foretrace
