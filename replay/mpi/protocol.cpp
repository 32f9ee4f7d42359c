#include "replay/mpi/protocol.h"

#include <algorithm>

namespace foretrace {
namespace {

uint64_t pair_of(uint32_t first, uint32_t second) { return uint64_t{first} << 32 | second; }

uint64_t rank_pair(const Envelope& envelope) {
  const auto [low, high] = std::minmax(envelope.from, envelope.to);
  return pair_of(low, high);
}

bool has_sent_rts(const Message& message) {
  return message.rendezvous && message.handed_over != kNever;
}

}  // namespace

[[gnu::always_inline]] inline const Transport& Protocol::choose_protocol(Message& message,
                                                                         SendMode mode) const {
  const Envelope& envelope = message.envelope;
  message.transport =
      mode == SendMode::kFree ? kNoCost : transport_kind(envelope.from, envelope.to);
  const Transport& way = transport(message);
  if (mode >= SendMode::kAlwaysEager) return way;
  message.rendezvous = mode == SendMode::kSynchronous || message.bytes > way.eager_limit;
  message.is_buffered = mode == SendMode::kBuffered;
  message.acknowledged = !message.is_buffered && message.bytes > way.acknowledged_above;
  return way;
}

[[gnu::always_inline]] inline Time Protocol::leaves(const Message& message, Time ready) const {
  const std::optional<Curve>& departure = transport(message).departure;
  if (!departure) return ready;
  return checked(message.posted[kSender] + message.buffers.stretched((*departure)(message.bytes)));
}

Delivery Protocol::alone(const Message& message, Time start) {
  if (!transport(message).uses_network) return {0, 0, start, start};
  const auto [from, to] = std::pair(message.envelope.from, message.envelope.to);
  const Transfer transfer = message.transfer(0, start);
  // Only inside a node does a model with fixed times add anything to the path.
  if (fabric_.share_node(from, to)) {
    if (const auto delivery = network_.start(transfer)) return *delivery;
  }
  return deliver_alone(transfer, fabric_.path(from, to, transfer.bytes));
}

std::optional<Protocol::FixedCosts> Protocol::costs_of_leaving(Message& message, SendMode mode) {
  const Transport& way = choose_protocol(message, mode);
  if (message.acknowledged || message.rendezvous) return std::nullopt;
  const Buffers buffers = message.buffers;
  const Time overhead = buffers.stretched(way.overhead(message.bytes));
  message.posted[kSender] = {};
  return FixedCosts{buffers.stretched(cells.filling(message, way)), overhead,
                    leaves(message, overhead) + buffers.stretched(way.staging(message.bytes))};
}

std::optional<Protocol::FixedCosts> Protocol::fixed_costs(Message& message, SendMode mode) {
  std::optional<FixedCosts> costs = costs_of_leaving(message, mode);
  if (!costs) return message.acknowledged ? std::nullopt : fixed_rendezvous(message);
  const Delivery delivery = alone(message, costs->travel);
  costs->travel = delivery.sent + message.buffers.stretched(delivery.arrived - delivery.sent);
  costs->hops = static_cast<uint32_t>(delivery.hops);
  return costs;
}

std::optional<Protocol::FixedCosts> Protocol::fixed_rendezvous(const Message& message) {
  const Transport& way = transport(message);
  if (way.request_overhead || way.send_buffer > 0 || message.buffers.stretch != 0)
    return std::nullopt;
  const auto [from, to] = std::pair(message.envelope.from, message.envelope.to);
  const Time overhead = way.overhead(message.bytes);
  const Delivery delivery = alone(message, latency(to, from) + way.staging(message.bytes));
  return FixedCosts{{},
                    overhead,
                    overhead + latency(from, to),
                    static_cast<uint32_t>(delivery.hops),
                    delivery.sent,
                    delivery.arrived};
}

Request Protocol::send(const Envelope& envelope, Bytes bytes, SendMode mode, Buffers buffers,
                       Actor& sender, Role role) {
  const uint32_t id =
      fabric_.is_elsewhere(envelope.to) ? add_outgoing(envelope) : matching.meet(envelope);
  Message& message = requests_.message(id);
  message.is_combined = role.is_combined;
  message.is_sparse = role.is_sparse;
  message.is_light = role.is_light;
  message.bytes = bytes;
  message.buffers = buffers;
  message.call = sender.call;
  message.sending_thread = sender.thread;
  message.serial = sender.serial++;
  const Transport& way = choose_protocol(message, mode);
  const Time posted = sender.clock + way.cold(std::exchange(sender.since_send, {}).count()) +
                      buffers.stretched(cells.filling(message, way));
  message.posted[kSender] = posted;
  if (way.stream_overhead && sender.thread != kNone) {
    message.is_back_to_back =
        !unanswered_.insert(pair_of(sender.thread, envelope.to)).second && !message.rendezvous;
  }
  sender.clock = checked(
      posted + buffers.stretched(message.rendezvous && way.request_overhead && !message.is_buffered
                                     ? *way.request_overhead
                                     : way.cost(way.overhead, bytes, message.is_back_to_back)));
  way.connection == Time{} || envelope.from == envelope.to ? hand_over(id, sender.clock, {})
                                                           : connect(id, sender.clock);
  return {id, kSender};
}

// Holds a send until its two ranks are connected. The connection starts at their earliest send, and
// until simulated time has reached this send, the other rank may turn out to have sent earlier.
[[gnu::noinline]] void Protocol::connect(uint32_t id, Time ready) {
  const Message& message = requests_.message(id);
  Connection& connection = connections_[rank_pair(message.envelope)];
  if (connection.made != kNever) return hand_over(id, ready, connection.made);
  connection.held.emplace_back(id, ready);
  if (const Time posted = message.posted[kSender]; posted < connection.first_send) {
    const uint64_t pair = rank_pair(message.envelope);
    if (fabric_.is_elsewhere(message.envelope.to)) {
      write(message.envelope.to, posted + fabric_.shard->window, Letter::kConnect, pair, posted);
      return connect_shards(pair, posted);
    }
    connection.first_send = posted;
    engine_.schedule({posted, kConnectEvent, 0, pair, 0});
  }
}

void Protocol::make_connection(const Event& event) {
  Connection& connection = connections_[event.order];
  const Transport& way = costs_.transports[transport_kind(event.order >> 32, event.order)];
  connection.made = checked(connection.first_send + way.connection);
  for (const auto& [id, ready] : std::exchange(connection.held, {}))
    hand_over(id, ready, connection.made);
}

void Protocol::hand_over(uint32_t id, Time ready, Time connected) {
  Message& message = requests_.message(id);
  message.handed_over = std::max(ready, connected);
  if (!message.rendezvous) {
    if (!message.acknowledged) requests_.complete({id, kSender}, message.handed_over);
    transmit(id, std::max(leaves(message, ready), connected));
  } else if (fabric_.is_elsewhere(message.envelope.to)) {
    write(message.envelope.to, rts_arrival(message), Letter::kRts, message, id);
  } else {
    receive_rts(id);
  }
}

void Protocol::receive_rts(uint32_t id) {
  const Message& message = requests_.message(id);
  if (message.probe != kNone) end_probe(id);
  if (message.posted[kReceiver] != kNever) match_rts(id);
}

Request Protocol::receive(const Envelope& envelope, uint32_t thread, const Actor& receiver,
                          bool is_blocking) {
  const uint32_t id = matching.meet(envelope);
  Message& message = requests_.message(id);
  message.posted[kReceiver] = receiver.clock;
  message.receiving_thread = thread;
  if (!unanswered_.empty()) unanswered_.erase(pair_of(receiver.thread, envelope.from));
  if (has_sent_rts(message)) match_rts(id, is_blocking);
  return {id, kReceiver};
}

Request Protocol::probe(const Envelope& envelope) {
  const Request promised = requests_.make_promise({Promise::Kind::kProbe, envelope});
  const uint32_t id = matching.meet(envelope, false);
  Message& message = requests_.message(id);
  message.probe = promised.entry;
  if (has_sent_rts(message) || requests_.is_complete({id, kReceiver})) end_probe(id);
  return promised;
}

Time Protocol::rts_arrival(const Message& message) {
  return message.handed_over +
         message.buffers.stretched(latency(message.envelope.from, message.envelope.to));
}

void Protocol::end_probe(uint32_t id) {
  Message& message = requests_.message(id);
  requests_.get<Promise>(message.probe).sending_thread = message.sending_thread;
  requests_.fulfil({std::exchange(message.probe, kNone), kSender},
                   message.rendezvous ? rts_arrival(message) : requests_.done({id, kReceiver}),
                   message.posted[kSender]);
}

uint32_t Protocol::access(const AccessOp& op, Buffers buffers, Actor& origin) {
  refuse_in_shards();
  const uint32_t id = requests_.create<Message, Message::kHolders>();
  Message& message = requests_.message(id);
  Time& clock = origin.clock;
  message.envelope = {.from = origin.rank, .to = op.target, .collective = Envelope::kOneSided};
  message.bytes = op.bytes;
  message.buffers = buffers;
  message.to_fetch = op.fetched;
  message.call = origin.call;
  message.sending_thread = origin.thread;
  message.serial = origin.serial++;
  message.leg = Message::Leg::kToTarget;
  message.posted[kSender] = message.posted[kReceiver] = clock;
  message.transport = transport_kind(origin.rank, op.target);
  clock = checked(clock + transport(message).overhead(op.bytes));
  if (op.fetched == 0 && op.bytes <= transport(message).eager_limit) end_send(id, clock);
  if (op.fetched > 0 && op.bytes == 0) {
    reach_target(id, checked(clock + latency(origin.rank, op.target)));
  } else {
    transmit(id, clock);
  }
  return id;
}

// Returns the target's thread that must be inside an MPI call to serve an RMA access or a lock, or
// kNone if no thread is needed.
uint32_t Protocol::serving_thread(const Envelope& envelope) const {
  const auto [from, to] = std::pair(envelope.from, envelope.to);
  return from != to && costs_.transports[transport_kind(from, to)].progress == Needs::kBoth
             ? progress.first_thread(to)
             : kNone;
}

void Protocol::reach_target(uint32_t id, Time time) {
  serving_thread(requests_.message(id).envelope) != kNone ? post(time, kAccessEvent, id)
                                                          : serve_access(id, time);
}

void Protocol::serve_access(uint32_t id, Time time) {
  Message& message = requests_.message(id);
  if (message.to_fetch > 0) {
    // The same message carries the fetched data back to the origin.
    std::swap(message.envelope.from, message.envelope.to);
    message.bytes = message.to_fetch;
    message.leg = Message::Leg::kBack;
    return transmit(id, time);
  }
  requests_.complete({id, kReceiver},
                     checked(time + latency(message.envelope.to, message.envelope.from)));
  requests_.release(id);
}

std::optional<Request> Protocol::lock(const LockOp& op, Actor& origin) {
  refuse_in_shards();
  const Request promised = requests_.make_promise(
      {Promise::Kind::kLock, {origin.rank, op.target, op.window, static_cast<uint32_t>(op.step)}});
  origin.clock =
      checked(origin.clock + costs_.transports[transport_kind(origin.rank, op.target)].overhead(0));
  engine_.schedule({origin.clock + latency(origin.rank, op.target), kLockEvent, origin.rank,
                    pair_of(origin.thread, origin.serial++), promised.entry});
  if (!releases(op.step)) return promised;
  requests_.release(promised.entry);
  return std::nullopt;
}

void Protocol::serve_lock(const Event& event) {
  const Envelope& envelope = requests_.get<Promise>(event.subject).envelope;
  const auto step = static_cast<LockStep>(envelope.tag);
  const auto grant = [&](const LockRequest& request, Time time) {
    requests_.fulfil({request.entry, kSender},
                     checked(time + latency(request.target, request.origin)),
                     time > request.arrives ? time : Time{});
  };
  locks_.handle({event.time, next_in_call(event, serving_thread(envelope)), envelope.from,
                 envelope.to, envelope.communicator, step, event.subject},
                grant);
  if (releases(step)) requests_.release(event.subject);
}

// A receiver that already waits for this message is sure to be in a call, so no event has to find
// that out. A few such messages still get one, because Progress forgets the past only at events.
void Protocol::match_rts(uint32_t id, bool is_blocking) {
  constexpr uint32_t kBetweenEvents = 16;
  const Message& message = requests_.message(id);
  const Time arrival = rts_arrival(message);
  const Time matched = std::max(arrival, message.posted[kReceiver]);
  const uint32_t thread = message.receiving_thread;
  if (transport(message).progress == Needs::kNobody || thread == kNone)
    return send_cts(id, matched);
  const bool waits = is_blocking || (requests_.waiter({id, kReceiver}) == thread &&
                                     engine_[thread].entered <= matched);
  waits&& arrival > message.handed_over&& message.serial % kBetweenEvents != 0
      ? send_cts(id, matched)
      : post(matched, kRtsEvent, id);
}

void Protocol::send_cts(uint32_t id, Time time) {
  const Message& message = requests_.message(id);
  const Time back = checked(
      time + message.buffers.stretched(latency(message.envelope.to, message.envelope.from)));
  if (!fabric_.is_elsewhere(message.envelope.from)) return pass_cts(id, back);
  write(message.envelope.from, back, Letter::kCts, twin_of(id), id, message.posted[kReceiver],
        back);
}

void Protocol::pass_cts(uint32_t id, Time arrival) {
  const Message& message = requests_.message(id);
  if (transport(message).progress == Needs::kBoth && message.sending_thread != kNone) {
    post(arrival, kCtsEvent, id);
  } else {
    receive_cts(id, arrival);
  }
}

void Protocol::receive_cts(uint32_t id, Time time) {
  Message& message = requests_.message(id);
  const Transport& way = transport(message);
  if (message.bytes <= way.send_buffer && way.send_buffer > 0 && !message.acknowledged)
    requests_.complete({id, kSender}, time);
  if (!way.request_overhead) return transmit(id, time);
  message.answered = time;
  const Time delay = (way.departure ? *way.departure : way.overhead)(message.bytes);
  transmit(id, checked(time + message.buffers.stretched(delay)));
}

void Protocol::acknowledge(uint32_t id, Time time) {
  Message& message = requests_.message(id);
  if (!message.rendezvous) message.answered = time;
  const Time back = checked(time + transport(message).receive_overhead(message.bytes) +
                            latency(message.envelope.to, message.envelope.from));
  if (fabric_.is_elsewhere(message.envelope.from)) {
    write(message.envelope.from, back, Letter::kAcknowledgement, twin_of(id), time);
  } else {
    requests_.complete({id, kSender}, back);
  }
  requests_.release(id);
}

void Protocol::post(Time time, EventKind kind, uint32_t id) {
  const Message& message = requests_.message(id);
  engine_.schedule({time, kind, message.envelope.from, message.order(), id});
}

Time Protocol::next_in_call(const Event& event, uint32_t thread) {
  if (thread == kNone) return event.time;
  const Time noticed = progress.next_in_call(thread, event.time);
  if (noticed > event.time) observers_.tell<&Observer::notices>(event, thread, noticed);
  return noticed;
}

[[gnu::noinline]] void Protocol::happen(const Event& event) {
  const uint32_t id = event.subject;
  const auto by_receiver = [&] {
    const Message& message = requests_.message(id);
    return next_in_call(event, message.posted[kReceiver] <= event.time
                                   ? message.receiving_thread
                                   : progress.first_thread(message.envelope.to));
  };
  switch (event.kind) {
    case kConnectEvent:
      return make_connection(event);
    case kRtsEvent:
      return send_cts(id, by_receiver());
    case kCtsEvent:
      return receive_cts(id, next_in_call(event, requests_.message(id).sending_thread));
    case kDataEvent:
      return acknowledge(id, by_receiver());
    case kAccessEvent: {
      const Time noticed = next_in_call(event, serving_thread(requests_.message(id).envelope));
      if (noticed > event.time) requests_.message(id).answered = noticed;
      return serve_access(id, noticed);
    }
    default:
      FORETRACE_ASSERT(event.kind == kLockEvent);
      return serve_lock(event);
  }
}

void Protocol::transmit(uint32_t id, Time start) {
  const Message& message = requests_.message(id);
  start += message.buffers.stretched(transport(message).staging(message.bytes));
  observers_.tell<&Observer::transmits>(message, start);
  const std::optional<Delivery> delivery = transport(message).uses_network
                                               ? network_.start(message.transfer(id, start))
                                               : Delivery{id, 0, start, start};
  if (fabric_.is_elsewhere(message.envelope.to)) return write_data(id, delivery);
  if (delivery) deliver(*delivery);
}

void Protocol::end_send(uint32_t id, Time time) {
  if (!requests_.is_complete({id, kSender})) requests_.complete({id, kSender}, time);
}

void Protocol::deliver(Delivery delivery) {
  const uint32_t id = delivery.message;
  const Message& message = requests_.message(id);
  FORETRACE_ASSERT(message.posted[kSender] <= delivery.sent && delivery.sent <= delivery.arrived);
  if (message.leg != Message::Leg::kBack && message.to_fetch == 0 && !message.acknowledged)
    end_send(id, delivery.sent);
  if (delivery.arrived == kNever) {
    if (fabric_.is_elsewhere(message.envelope.to) && !message.acknowledged) requests_.release(id);
    return;
  }
  if (message.buffers.stretch != 0) [[unlikely]] {
    const Time travel = message.buffers.stretched(delivery.arrived - delivery.sent);
    delivery.arrived = std::max(checked(delivery.sent + travel), network_.now());
  }
  hops.add(delivery.hops, message.bytes);
  observers_.tell<&Observer::delivers>(message, delivery);
  if (message.leg == Message::Leg::kToTarget) return reach_target(id, delivery.arrived);
  if (message.acknowledged) {
    requests_.hold(id);
    transport(message).progress == Needs::kNobody ? acknowledge(id, delivery.arrived)
                                                  : post(delivery.arrived, kDataEvent, id);
  } else if (message.leg == Message::Leg::kBack) {
    end_send(id, delivery.arrived);
  }
  requests_.complete({id, kReceiver}, delivery.arrived);
  if (message.probe != kNone) end_probe(id);
  requests_.release(id);
}

}  // namespace foretrace
