#include "replay/mpi/protocol.h"

#include <algorithm>

namespace foretrace {
namespace {

uint64_t pair_of(uint32_t first, uint32_t second) { return uint64_t{first} << 32 | second; }

uint64_t both_ways(const Envelope& envelope) {
  const auto [low, high] = std::minmax(envelope.from, envelope.to);
  return pair_of(low, high);
}

bool is_requested(const Message& message) {
  return message.rendezvous && message.handed_over != kNever;
}

}  // namespace

Request Protocol::send(const Envelope& envelope, Bytes bytes, SendMode mode, Actor& sender) {
  const uint32_t id = messages_.meet(envelope);
  Message& message = messages_[id];
  const Relief relief = costs_.relief(sender.call);
  const Transport& way =
      relief == Relief::kFree ? costs_.free : transport(envelope.from, envelope.to);
  const Time posted = sender.clock + way.cold(std::exchange(sender.since_send, {}).count());
  message.transport = &way;
  message.bytes = bytes;
  message.call = sender.call;
  message.sending_stream = sender.stream;
  message.serial = sender.serial++;
  message.ends[kSender].posted = posted;
  if (relief == Relief::kNone) {
    message.rendezvous = mode == SendMode::kSynchronous || bytes > way.eager_limit;
    if (mode == SendMode::kBuffered) {
      message.is_buffered = true;
    } else if (bytes > way.acknowledged_above) {
      message.acknowledged = true;
    }
  }
  if (way.streaming && sender.stream != kNone) {
    message.in_stream =
        !unanswered_.insert(pair_of(sender.stream, envelope.to)).second && !message.rendezvous;
  }
  sender.clock = checked(posted + (message.rendezvous && way.request && !message.is_buffered
                                       ? *way.request
                                       : way.overhead(way.send, bytes, message.in_stream)));
  way.connection == Time{} || envelope.from == envelope.to ? hand_over(id, sender.clock, {})
                                                           : connect(id, sender.clock);
  return {id, kSender};
}

// Until time has reached a send, the other rank may still turn out to have sent earlier.
[[gnu::noinline]] void Protocol::connect(uint32_t id, Time ready) {
  const Message& message = messages_[id];
  Connection& connection = connections_[both_ways(message.envelope)];
  if (connection.made != kNever) return hand_over(id, ready, connection.made);
  connection.held.emplace_back(id, ready);
  if (const Time posted = message.ends[kSender].posted; posted < connection.first_send) {
    connection.first_send = posted;
    events_.push({posted, News::kConnect, 0, both_ways(message.envelope), 0});
  }
}

void Protocol::make_connection(const Event& event) {
  Connection& connection = connections_[event.order];
  for (const auto& [id, ready] : std::exchange(connection.held, {})) {
    connection.made = checked(connection.first_send + messages_[id].transport->connection);
    hand_over(id, ready, connection.made);
  }
}

void Protocol::hand_over(uint32_t id, Time ready, Time connected) {
  Message& message = messages_[id];
  const Transport& way = *message.transport;
  message.handed_over = std::max(ready, connected);
  if (!message.rendezvous) {
    if (!message.acknowledged) complete(message, kSender, message.handed_over);
    const Time leaves =
        way.departure ? checked(message.ends[kSender].posted + (*way.departure)(message.bytes))
                      : ready;
    transmit(id, std::max(leaves, connected));
    return;
  }
  if (message.probe != kNone) end_probe(id);
  if (message.ends[kReceiver].posted != kNever) shake_hands(id);
}

Request Protocol::receive(const Envelope& envelope, uint32_t stream, const Actor& receiver) {
  const uint32_t id = messages_.meet(envelope);
  Message& message = messages_[id];
  message.ends[kReceiver].posted = receiver.clock;
  message.receiving_stream = stream;
  if (!unanswered_.empty()) unanswered_.erase(pair_of(receiver.stream, envelope.from));
  if (is_requested(message)) shake_hands(id);
  return {id, kReceiver};
}

Request Protocol::probe(const Envelope& envelope) {
  const Request promised = promise();
  const uint32_t id = messages_.meet(envelope, false);
  Message& message = messages_[id];
  message.probe = promised.message;
  messages_[promised.message].envelope = envelope;
  messages_[promised.message].leg = Message::Leg::kProbe;
  if (is_requested(message) || message.ends[kReceiver].done != kNever) end_probe(id);
  return promised;
}

Time Protocol::announced(const Message& message) {
  return message.handed_over + latency(message.envelope.from, message.envelope.to);
}

void Protocol::end_probe(uint32_t id) {
  Message& message = messages_[id];
  messages_[message.probe].sending_stream = message.sending_stream;
  fulfil({std::exchange(message.probe, kNone), kSender},
         message.rendezvous ? announced(message) : message.ends[kReceiver].done,
         message.ends[kSender].posted);
}

uint32_t Protocol::access(const Op& op, Actor& origin) {
  const uint32_t id = messages_.create();
  Message& message = messages_[id];
  Time& clock = origin.clock;
  message.envelope = {.from = origin.rank, .to = op.peer, .collective = Envelope::kOneSided};
  message.bytes = op.bytes;
  message.to_fetch = op.fetched;
  message.call = origin.call;
  message.sending_stream = origin.stream;
  message.serial = origin.serial++;
  message.leg = Message::Leg::kToTarget;
  message.ends[kSender].posted = message.ends[kReceiver].posted = clock;
  message.transport = &transport(origin.rank, op.peer);
  clock = checked(clock + message.transport->send(op.bytes));
  if (op.fetched == 0 && op.bytes <= message.transport->eager_limit)
    message.ends[kSender].done = clock;
  if (op.fetched > 0 && op.bytes == 0) {
    reach_target(id, checked(clock + latency(origin.rank, op.peer)));
  } else {
    transmit(id, clock);
  }
  return id;
}

// The one that has to be in a call for an access or a lock, or kNone.
uint32_t Protocol::serving_stream(const Message& message) const {
  const auto [from, to] = std::pair(message.envelope.from, message.envelope.to);
  return from != to && transport(from, to).needs == Needs::kBoth ? progress_.first_stream(to)
                                                                 : kNone;
}

void Protocol::reach_target(uint32_t id, Time time) {
  serving_stream(messages_[id]) != kNone ? post(time, News::kAccess, id) : serve_access(id, time);
}

void Protocol::serve_access(uint32_t id, Time time) {
  Message& message = messages_[id];
  if (message.to_fetch > 0) return turn_back(id, time);
  complete(message, kReceiver, checked(time + latency(message.envelope.to, message.envelope.from)));
  messages_.release(id);
}

void Protocol::turn_back(uint32_t id, Time time) {
  Message& message = messages_[id];
  std::swap(message.envelope.from, message.envelope.to);
  message.bytes = message.to_fetch;
  message.leg = Message::Leg::kBack;
  transmit(id, time);
}

std::optional<Request> Protocol::lock(const Op& op, Actor& origin) {
  const Request promised = promise();
  Message& message = messages_[promised.message];
  message.envelope = {.from = origin.rank,
                      .to = op.peer,
                      .communicator = op.communicator,
                      .tag = static_cast<uint32_t>(op.lock),
                      .collective = Envelope::kOneSided};
  message.sending_stream = origin.stream;
  message.serial = origin.serial++;
  origin.clock = checked(origin.clock + transport(origin.rank, op.peer).send(0));
  post(origin.clock + latency(origin.rank, op.peer), News::kLock, promised.message);
  if (!releases(op.lock)) return promised;
  messages_.release(promised.message);
  return std::nullopt;
}

void Protocol::serve_lock(const Event& event) {
  const Message& message = messages_[event.id];
  const Envelope& envelope = message.envelope;
  const auto step = static_cast<LockStep>(envelope.tag);
  const auto grant = [&](const LockRequest& request, Time time) {
    fulfil({request.message, kSender}, checked(time + latency(request.target, request.origin)),
           time > request.arrives ? time : Time{});
  };
  locks_.hear({event.time, next_in_call(event, serving_stream(message)), envelope.from, envelope.to,
               envelope.communicator, step, event.id},
              grant);
  if (releases(step)) messages_.release(event.id);
}

Request Protocol::promise() {
  const uint32_t id = messages_.create();
  messages_[id].holders = 2;
  // Like a rendezvous send, it waits for its partners and costs nothing at completion.
  messages_[id].rendezvous = true;
  return {id, kSender};
}

void Protocol::fulfil(Request promised, Time time, Time partners_ready) {
  Message& message = messages_[promised.message];
  message.ends[kReceiver].posted = partners_ready;
  complete(message, kSender, time);
  messages_.release(promised.message);
}

void Protocol::complete(Message& message, Side side, Time time) {
  message.ends[side].done = time;
  if (message.waiters[side] != kNone) woken_.push_back(message.waiters[side]);
}

void Protocol::shake_hands(uint32_t id) {
  const Message& message = messages_[id];
  const Time matched = std::max(announced(message), message.ends[kReceiver].posted);
  if (message.transport->needs != Needs::kNobody && message.receiving_stream != kNone) {
    post(matched, News::kRequest, id);
  } else {
    answer(id, matched);
  }
}

void Protocol::answer(uint32_t id, Time time) {
  const Message& message = messages_[id];
  const Time back = checked(time + latency(message.envelope.to, message.envelope.from));
  if (message.transport->needs == Needs::kBoth && message.sending_stream != kNone) {
    post(back, News::kAnswer, id);
  } else {
    hear_answer(id, back);
  }
}

void Protocol::hear_answer(uint32_t id, Time time) {
  Message& message = messages_[id];
  const Transport& way = *message.transport;
  if (message.bytes <= way.send_buffer && way.send_buffer > 0 && !message.acknowledged)
    complete(message, kSender, time);
  if (!way.request) return transmit(id, time);
  message.answered = time;
  transmit(id, checked(time + (way.departure ? *way.departure : way.send)(message.bytes)));
}

void Protocol::acknowledge(uint32_t id, Time time) {
  Message& message = messages_[id];
  if (!message.rendezvous) message.answered = time;
  complete(message, kSender,
           checked(time + message.transport->receive(message.bytes) +
                   latency(message.envelope.to, message.envelope.from)));
  messages_.release(id);
}

void Protocol::post(Time time, News news, uint32_t id) {
  const Message& message = messages_[id];
  events_.push({time, news, message.envelope.from, message.order(), id});
}

Time Protocol::next_in_call(const Event& event, uint32_t stream) {
  if (stream == kNone) return event.time;
  const Time noticed = progress_.next_in_call(stream, event.time);
  if (historian_ != nullptr && noticed > event.time)
    historian_->notices(event.id, stream, noticed, event.news != News::kData);
  return noticed;
}

[[gnu::noinline]] void Protocol::happen(const Event& event) {
  const uint32_t id = event.id;
  const auto by_receiver = [&] {
    const Message& message = messages_[id];
    return next_in_call(event, message.ends[kReceiver].posted <= event.time
                                   ? message.receiving_stream
                                   : progress_.first_stream(message.envelope.to));
  };
  switch (event.news) {
    case News::kConnect:
      return make_connection(event);
    case News::kRequest:
      return answer(id, by_receiver());
    case News::kAnswer:
      return hear_answer(id, next_in_call(event, messages_[id].sending_stream));
    case News::kData:
      return acknowledge(id, by_receiver());
    case News::kAccess: {
      const Time noticed = next_in_call(event, serving_stream(messages_[id]));
      if (noticed > event.time) messages_[id].answered = noticed;
      return serve_access(id, noticed);
    }
    case News::kLock:
      return serve_lock(event);
    case News::kAlarm:
      rung_ = {event.time, id};
  }
}

void Protocol::transmit(uint32_t id, Time start) {
  const Message& message = messages_[id];
  const Transfer transfer{id,           message.envelope.from, message.envelope.to,
                          message.call, !message.rendezvous,   message.bytes,
                          start,        message.order()};
  if (!message.transport->uses_network) return deliver({id, 0, start, start});
  if (const auto delivery = network_.start(transfer)) deliver(*delivery);
}

void Protocol::log(const Message& message, const Delivery& delivery) {
  const Envelope& envelope = message.envelope;
  const Time posted = message.ends[kSender].posted;
  outcome_.log.push_back(
      {envelope.from, envelope.to, message.bytes, static_cast<uint32_t>(std::lround(delivery.hops)),
       static_cast<uint8_t>(envelope.collective), message.call, posted,
       message.rendezvous ? std::max(posted, message.ends[kReceiver].posted) : posted,
       delivery.arrived, message.order()});
}

void Protocol::deliver(const Delivery& delivery) {
  Message& message = messages_[delivery.message];
  if (delivery.arrived == kNever) {
    const bool ends_send =
        message.leg != Message::Leg::kBack && message.to_fetch == 0 && !message.acknowledged;
    if (ends_send && message.ends[kSender].done == kNever)
      complete(message, kSender, delivery.sent);
    return;
  }
  ++outcome_.transfers;
  hops_.add(delivery.hops, message.bytes);
  if (logs_) log(message, delivery);
  const Time known = delivery.arrived;
  if (message.leg == Message::Leg::kToTarget) {
    if (message.to_fetch == 0 && message.ends[kSender].done == kNever)
      complete(message, kSender, delivery.sent);
    return reach_target(delivery.message, known);
  }
  if (message.acknowledged) {
    ++message.holders;
    message.transport->needs == Needs::kNobody ? acknowledge(delivery.message, known)
                                               : post(known, News::kData, delivery.message);
  } else if (message.ends[kSender].done == kNever) {
    complete(message, kSender, message.leg == Message::Leg::kBack ? known : delivery.sent);
  }
  complete(message, kReceiver, known);
  if (message.probe != kNone) end_probe(delivery.message);
  messages_.release(delivery.message);
}

bool Protocol::advance(Time limit) {
  deliveries_.clear();
  const Time next = events_.empty() ? kNever : events_.top().time;
  network_.advance(std::min(next, limit - Time{1}), deliveries_);
  for (const Delivery& delivery : deliveries_) deliver(delivery);
  if (!deliveries_.empty()) return true;
  if (next >= limit) return false;
  const Event event = events_.top();
  events_.pop();
  happen(event);
  return true;
}

void Protocol::sum_up() {
  hops_.write(outcome_);
  sort_by_posting(outcome_.log);
}

}  // namespace foretrace
