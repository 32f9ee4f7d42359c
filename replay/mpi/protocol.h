// The eager and rendezvous protocols, for overheads s and r, a departure d, and path latency L.
// Unless the transport says otherwise, d = r = s. They follow LogGPS (Ino et al., 2001).
//
// Eager: the data leaves d after the send is posted, and the send is complete after s.
// Rendezvous: a request leaves after s and takes L. Once it has arrived and the receive is posted,
// the answer takes L back, and the data leaves. The send is complete when the last byte has left.
// Where the request has an overhead of its own, s and d count from the answer instead. Data
// that fits the send buffer need not have left.
// Either way the receiver spends r after the arrival, in the call that completes the receive. The
// send of an acknowledged message is complete r + L after its arrival.
//
// A transport may need the receiver to be inside some call to notice a request or such data, and
// the sender to notice an answer. A rank's first send after compute, and its first receive, are
// cold. An eager message that follows another in the same direction is part of a stream, whose pace
// limits s and r.
// No message leaves before its two ranks are connected, which their first send sets off.
//
// One-sided: the origin spends s, and the target nothing. A put's data leaves at once, and its
// acknowledgement takes L back. A get's request takes L, and then the data comes back. A lock takes
// a round trip and whatever its holders keep it waiting. A transport that needs both ranks to be in
// a call has no access to another's memory, so there each of these waits for the target's next
// call.
//
// Ranks run ahead of each other. Whatever depends on which of two came first is therefore an event,
// and events take place in the order of time.
//
// Left out: the cost of copying an unexpected message, limits on eager buffers, and contention
// for control packets.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "replay/history/outcome.h"
#include "replay/mpi/actor.h"
#include "replay/mpi/costs.h"
#include "replay/mpi/historian.h"
#include "replay/mpi/locks.h"
#include "replay/mpi/messages.h"
#include "replay/mpi/progress.h"
#include "replay/mpi/totals.h"
#include "replay/network/network.h"

namespace foretrace {

class Protocol {
 public:
  Protocol(const MpiCosts& costs, Fabric& fabric, Network& network, Outcome& outcome, bool logs,
           Historian* historian)
      : costs_(costs),
        fabric_(fabric),
        network_(network),
        outcome_(outcome),
        logs_(logs),
        historian_(historian),
        depends_on_calls_(costs.depends_on_calls()),
        messages_(fabric.node_of_rank().size()) {}

  [[nodiscard]] const Transport& transport(Rank from, Rank to) const {
    if (costs_.copy && from == to) return *costs_.copy;
    return costs_.inside_node && fabric_.share_node(from, to) ? *costs_.inside_node : costs_.usual;
  }

  // Advances the sender's clock by its overhead.
  Request send(const Envelope& envelope, Bytes bytes, SendMode mode, Actor& sender);
  // `stream` is the one that has to be in a call to answer, or kNone.
  Request receive(const Envelope& envelope, uint32_t stream, const Actor& receiver);
  // Is complete when an eager message, or the request of a rendezvous, has arrived.
  Request probe(const Envelope& envelope);
  // Returns the message, both of whose ends are the origin's requests.
  uint32_t access(const Op& op, Actor& origin);
  // The request is complete when the lock is given. A release has none.
  std::optional<Request> lock(const Op& op, Actor& origin);
  // A request that stands for no message, and that its owner completes.
  Request promise();
  void fulfil(Request promised, Time time, Time partners_ready);

  // When a request reaches the receiver.
  [[nodiscard]] Time announced(const Message& message);

  void computes(uint32_t stream, Time from, Time to) {
    if (depends_on_calls_) progress_.computes(stream, from, to);
  }
  void add_stream(Rank rank, uint32_t stream) { progress_.add_stream(rank, stream); }

  // Lets time pass to the next event before `limit`; false if there is none. No stream that could
  // go on may have an earlier clock.
  bool advance(Time limit);

  struct Alarm {
    Time time;
    uint32_t stream;
  };
  // It rings once all else that is due by its time has happened.
  void set_alarm(Alarm alarm) {
    events_.push({alarm.time, News::kAlarm, 0, alarm.stream, alarm.stream});
  }
  // The one that the last advance() reached.
  std::optional<Alarm> take_alarm() { return std::exchange(rung_, std::nullopt); }

  void sum_up();

  Messages& messages() { return messages_; }
  // The waiters of requests that have completed, once for each request. The caller empties it.
  std::vector<uint32_t>& woken() { return woken_; }

 private:
  // What a rank has to be inside a call to notice, and what else has to wait for its time.
  enum class News : uint8_t { kConnect, kRequest, kAnswer, kData, kAccess, kLock, kAlarm };
  struct Event {
    Time time;
    News news;
    Rank from;
    uint64_t order;
    uint32_t id;  // a message, or an alarm's stream

    auto operator<=>(const Event&) const = default;
  };
  // Of two ranks, with the sends that wait to learn its time, and when their overheads ended.
  struct Connection {
    Time made = kNever;
    Time first_send = kNever;
    std::vector<std::pair<uint32_t, Time>> held;
  };

  void complete(Message& message, Side side, Time time);
  void connect(uint32_t id, Time ready);
  void make_connection(const Event& event);
  void hand_over(uint32_t id, Time ready, Time connected);
  void end_probe(uint32_t id);
  void shake_hands(uint32_t id);
  void answer(uint32_t id, Time time);
  void hear_answer(uint32_t id, Time time);
  void acknowledge(uint32_t id, Time time);
  void post(Time time, News news, uint32_t id);
  void happen(const Event& event);
  Time next_in_call(const Event& event, uint32_t stream);
  [[nodiscard]] uint32_t serving_stream(const Message& message) const;
  void reach_target(uint32_t id, Time time);
  void serve_access(uint32_t id, Time time);
  void serve_lock(const Event& event);
  void transmit(uint32_t id, Time start);
  void deliver(const Delivery& delivery);
  void turn_back(uint32_t id, Time time);
  void log(const Message& message, const Delivery& delivery);
  Time latency(Rank from, Rank to) { return fabric_.latency(from, to); }

  const MpiCosts& costs_;
  Fabric& fabric_;
  Network& network_;
  Outcome& outcome_;
  bool logs_;
  Historian* historian_;  // may be null
  bool depends_on_calls_;
  Messages messages_;
  Progress progress_;
  Locks locks_;
  // By the two ranks, the lower first.
  std::unordered_map<uint64_t, Connection> connections_;
  // Each stream with the ranks that it has sent to, and has posted no receive for since.
  std::unordered_set<uint64_t> unanswered_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::optional<Alarm> rung_;
  HopTotals hops_;
  std::vector<Delivery> deliveries_;
  std::vector<uint32_t> woken_;
};

}  // namespace foretrace
