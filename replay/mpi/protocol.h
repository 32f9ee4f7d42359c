// The eager and rendezvous protocols, after LogGPS (Ino et al., 2001). Below, s is the send
// overhead, r the receive overhead, d the departure delay and L the latency of the path. Unless the
// transport sets them separately, d = r = s.
//
// Eager: the data leaves d after the send is posted, and the send completes s after it is posted.
//
// Rendezvous: the RTS leaves after s and takes L. Once the RTS has arrived and the receive is
// posted, the CTS takes L back, and then the data leaves. The send completes when the last byte has
// left, but data that fits into the send buffer need not have left. If the RTS has its own overhead
// (request_overhead), s and d count from the arrival of the CTS instead.
//
// In both protocols the receiver spends r after the data arrives, in the call that completes the
// receive. The send of an acknowledged message completes r + L after the data arrives.
//
// Data that leaves is first delayed by `staging`, which takes no CPU time.
//
// A transport may require the receiver to be inside an MPI call to notice an RTS or data that it
// must acknowledge, and the sender to be inside one to notice a CTS. A rank's first send and first
// receive after compute pay an extra `cold` overhead. For an eager message that follows another in
// the same direction, stream_overhead caps s and r. No message leaves before its two ranks are
// connected, and their first send starts the connection.
//
// One-sided: the origin spends s, and the target spends nothing. A put's data leaves at once, and
// its acknowledgement takes L back. A get's request takes L, and then the data comes back. A lock
// takes a round trip, plus the wait for its current holders. A transport that needs both ranks to
// be in a call has no remote memory access, so on it each put, get and lock waits for the target's
// next MPI call.
//
// Ranks run ahead of each other on separate clocks. Anything that depends on which of two ranks
// came first is therefore an event, and events are handled in the order of simulated time.
//
// The protocol model leaves out the cost of copying an unexpected message, limits on eager buffers,
// and contention for control packets.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "replay/mpi/cells.h"
#include "replay/mpi/hop_totals.h"
#include "replay/mpi/locks.h"
#include "replay/mpi/matching.h"
#include "replay/mpi/observer.h"
#include "replay/mpi/progress.h"
#include "replay/network/network.h"

namespace foretrace {

class Protocol {
 public:
  Protocol(const MpiCosts& costs, Fabric& fabric, Network& network, Engine& engine,
           const Observers& observers)
      : matching(engine.requests, engine.permanent().size()),
        cells(fabric),
        costs_(costs),
        fabric_(fabric),
        network_(network),
        engine_(engine),
        requests_(engine.requests),
        observers_(observers) {}

  // Posts a send, and advances the sender's clock by the send overhead.
  Request send(const Envelope& envelope, Bytes bytes, SendMode mode, Buffers buffers, Actor& sender,
               Role role);
  // Posts a receive. `thread` is the thread that must be in an MPI call to send the CTS, or kNone.
  // `is_blocking` says that the thread stays in its call until the receive is complete.
  Request receive(const Envelope& envelope, uint32_t thread, const Actor& receiver,
                  bool is_blocking);
  // Posts a probe, whose request completes when an eager message or the RTS of a rendezvous
  // arrives.
  Request probe(const Envelope& envelope);
  // Starts an RMA access, and returns its request entry. Both requests of the entry belong to the
  // origin.
  uint32_t access(const AccessOp& op, Buffers buffers, Actor& origin);
  // Requests or releases an RMA lock. Returns a request that completes when the lock is granted, or
  // nothing for a release.
  std::optional<Request> lock(const LockOp& op, Actor& origin);

  // The times of a message, each counted from when it is posted, after `filling`. For a rendezvous,
  // `travel` is the RTS's, and the last two are the data's, from when the RTS meets its receive.
  struct FixedCosts {
    Time filling, overhead, travel;
    uint32_t hops = 0;
    Time sending{}, arriving{};
  };
  // Completes the description of a message, and returns its costs in an idle network, if they
  // depend on nothing else. See MpiCosts::are_plain().
  std::optional<FixedCosts> fixed_costs(Message& message, SendMode mode);
  // The same for an eager message, but `travel` ends where the network takes over.
  std::optional<FixedCosts> costs_of_leaving(Message& message, SendMode mode);

  void deliver(Delivery delivery);
  void happen(const engine::Event& event);
  // Reads a letter that the protocol wrote in another shard.
  void open(Mail& mail);

  Matching matching;
  Cells cells;
  Progress progress;
  HopTotals hops;

 private:
  using Event = engine::Event;

  // The connection between two ranks. Until the time `made` is known, `held` lists their sends,
  // each with the time at which its send overhead ended.
  struct Connection {
    Time made = kNever;
    Time first_send = kNever;
    std::vector<std::pair<uint32_t, Time>> held;
  };

  [[nodiscard]] TransportKind transport_kind(Rank from, Rank to) const {
    if (costs_.has_copy && from == to) return kCopy;
    return costs_.has_inside_node && fabric_.share_node(from, to) ? kInsideNode : kBetweenNodes;
  }
  [[nodiscard]] const Transport& transport(const Message& message) const {
    return costs_.transports[message.transport];
  }
  // Returns the time at which the message's RTS reaches the receiver.
  [[nodiscard]] Time rts_arrival(const Message& message);
  const Transport& choose_protocol(Message& message, SendMode mode) const;
  // Returns when an eager message's data leaves, if its send overhead ends at `ready`.
  [[nodiscard]] Time leaves(const Message& message, Time ready) const;
  std::optional<FixedCosts> fixed_rendezvous(const Message& message);
  Delivery alone(const Message& message, Time start);
  void connect(uint32_t id, Time ready);
  void make_connection(const Event& event);
  void hand_over(uint32_t id, Time ready, Time connected);
  void end_probe(uint32_t id);
  void receive_rts(uint32_t id);
  void match_rts(uint32_t id, bool is_blocking = false);
  void send_cts(uint32_t id, Time time);
  void pass_cts(uint32_t id, Time arrival);
  void receive_cts(uint32_t id, Time time);
  void acknowledge(uint32_t id, Time time);
  void post(Time time, EventKind kind, uint32_t id);
  Time next_in_call(const Event& event, uint32_t thread);
  [[nodiscard]] uint32_t serving_thread(const Envelope& envelope) const;
  void reach_target(uint32_t id, Time time);
  void serve_access(uint32_t id, Time time);
  void serve_lock(const Event& event);
  void transmit(uint32_t id, Time start);
  void end_send(uint32_t id, Time time);
  Time latency(Rank from, Rank to) { return fabric_.latency(from, to); }

  // protocol_shards.cpp has these.
  enum class Letter : uint8_t { kConnect, kRts, kCts, kData, kAcknowledgement };
  void write(Rank to, Time effect, Letter kind, const auto&... values) {
    fabric_.shard->write(fabric_.shard->owner_of(to), effect, Addressee::kProtocol, kind,
                         values...);
  }
  uint32_t add_outgoing(const Envelope& envelope);
  uint32_t add_incoming(const Message& sent, uint32_t twin);
  uint32_t& twin_of(uint32_t id);
  void write_data(uint32_t id, const std::optional<Delivery>& delivery);
  void read_data(Mail& mail);
  void connect_shards(uint64_t pair, Time first_send);
  void refuse_in_shards() const;

  const MpiCosts& costs_;
  Fabric& fabric_;
  Network& network_;
  Engine& engine_;
  Requests& requests_;
  const Observers& observers_;
  Locks locks_;
  // The key is the pair of ranks, with the lower rank first.
  std::unordered_map<uint64_t, Connection> connections_;
  // The pairs (thread, rank) in which the thread has sent to the rank, and has not posted a receive
  // from that rank since. A further eager send is then back-to-back.
  std::unordered_set<uint64_t> unanswered_;
  std::vector<uint32_t> twins_;  // by entry, the same message's entry in the other shard
};

}  // namespace foretrace
