// The time that a rank spends on data outside messages: copying, reducing and
// packing.
//
// A measured curve (mpi.copying, mpi.reducing) gives one core's time. Without a curve, that time
// follows from the node's caches and memory (network/seats.h). Where all ranks of a node do the
// same work at once, none is faster than its share of the cache's and the memory's bandwidth.
#pragma once

#include <algorithm>

#include "replay/mpi/messages.h"
#include "replay/network/seats.h"

namespace foretrace {

class LocalWork {
 public:
  LocalWork(const MpiCosts& costs, const Seats& seats)
      : costs_(costs), seats_(seats), has_traffic_(seats.design().has_traffic) {}

  [[nodiscard]] bool has_traffic() const { return has_traffic_; }
  // Returns Buffers::missed for a rank whose buffers have this size.
  [[nodiscard]] uint8_t missed(Rank rank, Bytes buffers) const {
    return static_cast<uint8_t>(Buffers::kAll * seats_.missed(rank, buffers));
  }

  // A rank is taken to receive as much as it sends. Only a rank that never computes, as in a
  // benchmark, sends the same data again and again.
  [[nodiscard]] Buffers buffers_of(Rank rank, Bytes unwaited, Time computed) const {
    return has_traffic_ ? Buffers{missed(rank, 2 * unwaited), computed > Time{}} : Buffers{};
  }

  // An Allgather or a broadcast fills one buffer, and an Alltoall uses two. A reduction receives
  // into a third. Only the root of a gather or scatter holds all blocks.
  [[nodiscard]] Buffers buffers_of(Rank rank, const CollectiveOp& op,
                                   const collectives::Running& running) const {
    using enum Collective;
    if (!has_traffic_) return {};
    const Collective kind = op.collective;
    const bool is_rooted = kind >= kGather && kind <= kScatterv;
    const bool fills_one = kind == kBcast || kind == kAllgather || kind == kAllgatherv || is_rooted;
    const bool is_direct = is_rooted || (kind >= kAlltoall && kind <= kAlltoallw);
    const Bytes one = is_rooted && !op.is_root() ? op.bytes : running.all_bytes();
    return {missed(rank, one * (fills_one ? 1 : 3 - int{is_direct})), true, !is_direct};
  }

  [[nodiscard]] Time copying(Rank rank, Bytes bytes, Buffers buffers, bool is_sparse) const {
    const Time measured = costs_.transports[kCopy].receive_overhead(bytes);
    if (!has_traffic_) return measured;
    const double core_ps = costs_.has_copy ? 0 : seats_.copy_ps(buffers.missed_share());
    return std::max(measured, limited(rank, bytes, core_ps, buffers, is_sparse));
  }

  // Returns the time to encode, copy and pack data before a collective's round.
  [[nodiscard]] Time before_round(Rank rank, const collectives::Running& running,
                                  const collectives::Round& round, Buffers buffers) const {
    Time coding{};
    for (const collectives::Value value : round.xors)
      coding = checked(coding + costs_.xoring(running.bytes(value)));
    if (round.copies.empty()) return coding;
    Time work = with_new_datatype(round.packed_blocks);
    for (const collectives::Parts parts : round.copies)
      work = checked(work + copying(rank, running.bytes(parts), buffers, false));
    return coding + buffers.stretched(work);
  }

  // Returns the receive overhead of a message, and the time to reduce its data.
  [[nodiscard, gnu::always_inline]] Time receiving(const Message& message) const {
    const Transport& way = costs_.transports[message.transport];
    return way.cost(way.receive_overhead, message.bytes, message.is_back_to_back) +
           (message.is_combined ? reducing(message) : Time{});
  }

  [[nodiscard]] Time reducing(const Message& message) const {
    if (!has_traffic_) {
      return costs_.reduce
                 ? (*costs_.reduce)(message.bytes)
                 : from_picoseconds(static_cast<double>(message.bytes) * costs_.reduce_ps);
    }
    const auto at = [&](double core_ps) {
      return limited(message.envelope.to, message.bytes, core_ps, message.buffers,
                     message.is_sparse);
    };
    if (costs_.reduce) return std::max((*costs_.reduce)(message.bytes), at(0));
    return at(std::max(costs_.reduce_ps, seats_.copy_ps(message.buffers.missed_share())));
  }

  // Returns the time to pack or unpack a message. Its gaps are taken to be as long as its blocks.
  [[nodiscard]] Time packing(Rank rank, Bytes bytes, uint32_t fragment) const {
    const Buffers buffers{has_traffic_ ? missed(rank, 3 * bytes) : uint8_t{}};
    const auto blocks = static_cast<double>(count_fragments(bytes, fragment));
    return checked(copying(rank, bytes, buffers, false) +
                   from_picoseconds(blocks * costs_.pack_ps));
  }

  // Creating and freeing a datatype takes as long as 64 of its blocks, in MPICH and Open MPI.
  [[nodiscard]] Time with_new_datatype(uint32_t blocks) const {
    return blocks == 0 ? Time{} : from_picoseconds((64.0 + blocks) * costs_.block_ps);
  }

  // Returns the time that a rank spends on a collective before its first round: a fixed overhead,
  // plus any copy of the rank's own block.
  [[nodiscard]] Time setting_up(Rank rank, const CollectiveOp& op, Buffers buffers) const {
    using enum Collective;
    const Collective kind = op.collective;
    const bool at_root = op.is_root() && kind >= kGather && kind <= kScatterv;
    const bool copies = at_root || (kind >= kAllgather && kind <= kAllreduce);
    if (!copies || op.is_in_place) return costs_.collective;
    Bytes bytes = op.bytes;
    if (op.has_peers) {
      const auto is_own = [&](const PeerBytes& run) { return op.position - run.first < run.count; };
      const auto own = std::ranges::find_if(op.peers, is_own);
      bytes = own != op.peers.end() ? own->bytes : 0;
    }
    return costs_.collective + copying(rank, bytes, buffers, at_root);
  }

 private:
  [[nodiscard]] Time limited(Rank rank, Bytes bytes, double core_ps, Buffers buffers,
                             bool is_sparse) const {
    const double shared_ps = is_sparse ? 0 : seats_.shared_copy_ps(rank, buffers.missed_share());
    return from_picoseconds(static_cast<double>(bytes) * std::max(core_ps, shared_ps));
  }

  const MpiCosts& costs_;
  const Seats& seats_;
  bool has_traffic_;
};

}  // namespace foretrace
