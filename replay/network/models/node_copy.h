// The demands of one message inside a node. The receiver's core copies the n bytes from the
// sender's buffer to its own. Let m be the share of the buffers that miss the caches (seats.h), and
// r the share of the source that the core cannot find in its own last-level cache:
//
//   the receiver's core             n × the copy time per byte with (r + m) / 2 missing
//   the sender's NUMA domain        r n bytes
//   the receiver's NUMA domain      2 m n bytes
//   the link between two sockets    (2 + m) r n bytes
//   the receiver's last-level cache 2 n bytes
//
// For newly written data in another cache, r is 1, and the core's writes miss too, because other
// caches have read the lines that it overwrites. An eager message is always newly written, into a
// cell of shared memory (mpi/cells.h). r is less than m for data that the sender has just received,
// as in a ring. Data that all ranks read enters each cache only once.
//
// A socket link's bandwidth is that of reading one way. Under copies in both directions it also
// carries requests, snoops and invalidations. The factor 2 + m is not derived: it is what
// collectives on Rome, Milan and Cascade Lake show.
#pragma once

#include <array>

#include "replay/network/fabric.h"

namespace foretrace {

// The shares of a message's source and destination that the receiver's core misses.
struct MissedShares {
  MissedShares(const Seats& seats, const Transfer& transfer)
      : read(transfer.buffers.missed_share()), written(read) {
    const Buffers buffers = transfer.buffers;
    const uint32_t cache = seats[transfer.to].cache;
    const bool is_apart = seats[transfer.from].cache != cache;
    if (buffers.is_published) {
      read = is_apart ? 1.0 / seats.ranks_on(cache) : 0;
    } else if (buffers.is_fresh && is_apart) {
      read = written = 1;
    } else if (transfer.in_order && seats.moves_cells(transfer.from, transfer.to)) {
      read = 1;
    } else if (buffers.is_forwarded) {
      read = std::min(read, seats.missed(transfer.from, 2 * transfer.bytes));
    }
  }

  double read;
  double written;
};

// Returns the picoseconds for which the receiver's core copies, on a node with memory traffic.
inline double copying_ps(const Fabric& fabric, const Transfer& transfer, MissedShares misses) {
  const Seats& seats = fabric.seats();
  const Bandwidth channel = fabric.links().cost(fabric.links().to_rank(transfer.to)).bandwidth;
  const auto bytes = static_cast<double>(transfer.bytes);
  const double missed = (misses.read + misses.written) / 2;
  const double copy_ps = seats.copy_ps(missed, seats.is_remote(transfer.from, transfer.to));
  // The MPI overheads of such a machine include the time to copy within the cache.
  if (!channel.is_limited()) return bytes * (copy_ps - seats.design().cached_ps);
  const bool is_new = transfer.buffers.is_fresh || missed > 0;
  return std::max(bytes / channel.bytes_per_ps, is_new ? bytes * copy_ps : 0);
}

struct NodeCopy {
  struct Demand {
    uint32_t part;
    double work_ps;
  };

  NodeCopy(const Fabric& fabric, const Transfer& transfer) {
    const Seats& seats = fabric.seats();
    const Links& links = fabric.links();
    const NodeDesign& design = seats.design();
    const Seat& from = seats[transfer.from];
    const Seat& to = seats[transfer.to];
    const LinkCost& channel = links.cost(links.to_rank(transfer.to));
    const auto bytes = static_cast<double>(transfer.bytes);
    const bool is_remote = seats.is_remote(transfer.from, transfer.to);
    latency = channel.latency + (is_remote ? design.socket_latency : Time{});
    need(to.node, bytes / links.node_limit().bandwidth.bytes_per_ps);
    if (!design.has_traffic) {
      core_ps = bytes / channel.bandwidth.bytes_per_ps;
      if (is_remote) need(from.socket, bytes * design.socket_link_ps);
      return;
    }
    const MissedShares misses(seats, transfer);
    core_ps = copying_ps(fabric, transfer, misses);
    const double missed = transfer.buffers.missed_share();
    const double read = misses.read;
    const bool is_local = from.domain == to.domain;
    need(from.domain, bytes * (read + (is_local ? 2 * missed : 0)) * design.domain_ps);
    if (!is_local) need(to.domain, bytes * 2 * missed * design.domain_ps);
    if (is_remote) need(from.socket, bytes * read * (2 + missed) * design.socket_link_ps);
    if (channel.bandwidth.is_limited()) need(to.cache, bytes * 2 * design.cache_ps);
  }

  // Returns the copy's duration if nothing else uses the node.
  [[nodiscard]] Time alone() const {
    double longest_ps = core_ps;
    for (const Demand& each : demands) longest_ps = std::max(longest_ps, each.work_ps);
    return from_picoseconds(longest_ps);
  }

  Time latency{};
  double core_ps = 0;
  SmallVector<Demand, 5> demands;

 private:
  void need(uint32_t part, double work_ps) {
    if (work_ps > 0) demands.push_back({part, work_ps});
  }
};

}  // namespace foretrace
