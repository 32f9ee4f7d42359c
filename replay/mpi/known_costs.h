// Remembers the fixed costs of recent messages. Most messages of a run are of few kinds.
//
// Between nodes, the costs follow from the size and the path. Inside a node they follow
// from the size, the two ranks' seats, and how much the sender has under way.
#pragma once

#include <optional>
#include <vector>

#include "replay/mpi/local_work.h"
#include "replay/mpi/protocol.h"

namespace foretrace {

class KnownCosts {
 public:
  struct Costs : Protocol::FixedCosts {
    ShortTime copying, work;  // of the receiver
    Buffers buffers;
    bool is_carried;  // whether `travel` only lasts until the network takes over
    bool is_rendezvous, is_early, is_free;
  };

  KnownCosts(const MpiCosts& costs, const LocalWork& local, Protocol& protocol, Fabric& fabric,
             bool has_fixed_times)
      : costs_(costs),
        local_(local),
        protocol_(protocol),
        fabric_(fabric),
        has_fixed_times_(has_fixed_times),
        entries_(kEntries) {}

  // Returns null if the message's costs are not fixed, if it is huge, or if it is a buffered
  // rendezvous. The actor's unwaited bytes must include it.
  [[gnu::always_inline]] const Costs* of(const Actor& actor, const SendOp& send) {
    uint64_t ends = uint64_t{actor.rank} << 32 | send.peer;
    uint64_t state = static_cast<uint64_t>(send.mode) << 3;
    if (fabric_.share_node(actor.rank, send.peer)) {
      const Seats& seats = fabric_.seats();
      ends = uint64_t{seats.kind_of(actor.rank)} << 32 | seats.kind_of(send.peer);
      state |= actor.unwaited_bytes << 8 | (actor.compute > Time{} ? 4 : 0) |
               (actor.rank == send.peer ? 3 : 2);
    } else if (!has_fixed_times_) {
      ends = 0;
      state |= actor.unwaited_bytes << 8 | (actor.compute > Time{} ? 5 : 1);
    } else if (const uint32_t path = fabric_.number_of_path(actor.rank, send.peer); path != kNone) {
      ends = path;
      state |= 1;
    }
    const uint64_t hash =
        (ends * 0x9E3779B97F4A7C15 + send.bytes + (state << 20)) * 0xC2B2AE3D27D4EB4F;
    Entry& entry = entries_[hash >> (64 - kBits)];
    if (entry.ends == ends && entry.state == state && entry.bytes == send.bytes)
      return &entry.costs;
    if (!learn(actor, send, entry.costs)) return nullptr;
    entry.ends = ends;
    entry.state = state;
    entry.bytes = send.bytes;
    return &entry.costs;
  }

 private:
  static constexpr unsigned kBits = 11;
  static constexpr size_t kEntries = 1 << kBits;

  struct alignas(64) Entry {
    uint64_t ends = 0;
    uint64_t state = 0;
    Bytes bytes = kNoLimit;
    Costs costs{};
  };

  [[gnu::noinline]] bool learn(const Actor& actor, const SendOp& send, Costs& costs) {
    Message message{.envelope = {actor.rank, send.peer},
                    .bytes = send.bytes,
                    .buffers = local_.buffers_of(actor.rank, actor.unwaited_bytes, actor.compute)};
    const auto fixed = has_fixed_times_ ? protocol_.fixed_costs(message, send.mode)
                                        : protocol_.costs_of_leaving(message, send.mode);
    if (!fixed || (message.rendezvous && message.is_buffered)) return false;
    const Transport& way = costs_.transports[message.transport];
    const Time copying = protocol_.cells.emptying(message, way);
    const Time work = local_.receiving(message);
    if (std::max(copying, work) > ShortTime::max() || send.bytes > UINT32_MAX) return false;
    costs = {*fixed,
             ShortTime(copying),
             ShortTime(work),
             message.buffers,
             !has_fixed_times_ && way.uses_network,
             message.rendezvous,
             way.progress != Needs::kNobody,
             message.transport == kNoCost};
    return true;
  }

  const MpiCosts& costs_;
  const LocalWork& local_;
  Protocol& protocol_;
  Fabric& fabric_;
  bool has_fixed_times_;
  std::vector<Entry> entries_;
};

}  // namespace foretrace
