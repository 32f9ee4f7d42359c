#include "replay/mpi/protocol.h"

#include <algorithm>

namespace foretrace {
namespace {

uint64_t pair_of(Rank first, Rank second) { return uint64_t{first} << 32 | second; }

}  // namespace

Request Protocol::send(const Envelope& envelope, Bytes bytes, SendMode mode, Actor& sender) {
  const uint32_t id = messages_.meet(envelope);
  Message& message = messages_[id];
  const Relief relief = costs_.relief(sender.call);
  if (relief != Relief::kNone) mode = SendMode::kBuffered;
  const Transport& way =
      relief == Relief::kFree ? costs_.free : transport(envelope.from, envelope.to);
  const Time posted = sender.clock + way.cold(std::exchange(sender.since_send, {}).count());
  message.transport = &way;
  message.bytes = bytes;
  message.call = sender.call;
  message.sending_stream = sender.stream;
  message.ends[kSender].posted = posted;
  message.rendezvous =
      mode == SendMode::kSynchronous || (mode == SendMode::kStandard && bytes > way.eager_limit);
  message.acknowledged = mode != SendMode::kBuffered && bytes > way.acknowledged_above;
  message.in_stream = way.streaming &&
                      !unanswered_.insert(pair_of(envelope.from, envelope.to)).second &&
                      !message.rendezvous;
  sender.clock = checked(posted + (message.rendezvous && way.request
                                       ? *way.request
                                       : way.overhead(way.send, bytes, message.in_stream)));
  const Time connection = connected(envelope, way, posted);
  message.handed_over = std::max(sender.clock, connection);
  if (!message.rendezvous) {
    if (!message.acknowledged) message.ends[kSender].done = message.handed_over;
    const Time leaves = way.departure ? checked(posted + (*way.departure)(bytes)) : sender.clock;
    transmit(id, std::max(leaves, connection));
  } else if (message.ends[kReceiver].posted != kNever) {
    shake_hands(id);
  } else if (message.probe != kNone) {
    end_probe(id);
  }
  return {id, kSender};
}

Request Protocol::receive(const Envelope& envelope, uint32_t stream, Time clock) {
  const uint32_t id = messages_.meet(envelope);
  Message& message = messages_[id];
  message.ends[kReceiver].posted = clock;
  message.receiving_stream = stream;
  if (!unanswered_.empty()) unanswered_.erase(pair_of(envelope.to, envelope.from));
  if (message.rendezvous) shake_hands(id);
  return {id, kReceiver};
}

Request Protocol::probe(const Envelope& envelope) {
  const Request promised = promise();
  const uint32_t id = messages_.meet(envelope, false);
  Message& message = messages_[id];
  message.probe = promised.message;
  messages_[promised.message].envelope = envelope;
  messages_[promised.message].leg = Message::Leg::kProbe;
  if (message.rendezvous || message.ends[kReceiver].done != kNever) end_probe(id);
  return promised;
}

Time Protocol::connected(const Envelope& envelope, const Transport& way, Time posted) {
  if (way.connection == Time{} || envelope.from == envelope.to) return {};
  const auto [low, high] = std::minmax(envelope.from, envelope.to);
  // The other rank may have run ahead in the replay, and have sent later.
  Time& time = connected_.try_emplace(pair_of(low, high), kNever).first->second;
  return time = std::min(time, posted + way.connection);
}

Time Protocol::announced(const Message& message) {
  return message.handed_over + latency(message.envelope.from, message.envelope.to);
}

void Protocol::end_probe(uint32_t id) {
  Message& message = messages_[id];
  fulfil({std::exchange(message.probe, kNone), kSender},
         message.rendezvous ? announced(message) : message.ends[kReceiver].done,
         message.ends[kSender].posted);
}

uint32_t Protocol::access(Rank origin, const Op& op, uint32_t call, Time& clock) {
  const uint32_t id = messages_.create();
  Message& message = messages_[id];
  message.envelope = {.from = origin, .to = op.peer, .collective = Envelope::kOneSided};
  message.bytes = op.bytes;
  message.to_fetch = op.fetched;
  message.call = call;
  message.leg = Message::Leg::kToTarget;
  message.ends[kSender].posted = message.ends[kReceiver].posted = clock;
  message.transport = &transport(origin, op.peer);
  clock = checked(clock + message.transport->send(op.bytes));
  if (op.fetched == 0 && op.bytes <= message.transport->eager_limit)
    message.ends[kSender].done = clock;
  if (op.fetched > 0 && op.bytes == 0) {
    turn_back(id, checked(clock + latency(origin, op.peer)));
  } else {
    transmit(id, clock);
  }
  return id;
}

void Protocol::turn_back(uint32_t id, Time time) {
  Message& message = messages_[id];
  std::swap(message.envelope.from, message.envelope.to);
  message.bytes = message.to_fetch;
  message.leg = Message::Leg::kBack;
  transmit(id, time);
}

Request Protocol::lock(Rank origin, const Op& op, Time& clock) {
  const Request promised = promise();
  messages_[promised.message].envelope = {
      .from = origin, .to = op.peer, .collective = Envelope::kOneSided};
  clock = checked(clock + transport(origin, op.peer).send(0));
  locks_.request({clock + latency(origin, op.peer), origin, op.peer, op.communicator,
                  op.lock == LockStep::kExclusive, promised.message});
  return promised;
}

void Protocol::unlock(Rank origin, const Op& op, Time& clock) {
  clock = checked(clock + transport(origin, op.peer).send(0));
  locks_.release(op.communicator, origin, op.peer, clock + latency(origin, op.peer),
                 [&](const LockRequest& request, Time time) { grant(request, time); });
}

void Protocol::grant(const LockRequest& request, Time time) {
  fulfil({request.promise, kSender}, checked(time + latency(request.target, request.origin)),
         time > request.arrives ? time : Time{});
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
    unnoticed_.emplace(matched, id, News::kRequest);
  } else {
    answer(id, matched);
  }
}

void Protocol::answer(uint32_t id, Time time) {
  const Message& message = messages_[id];
  const Time back = checked(time + latency(message.envelope.to, message.envelope.from));
  if (message.transport->needs == Needs::kBoth && message.sending_stream != kNone) {
    unnoticed_.emplace(back, id, News::kAnswer);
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

Time Protocol::next_in_call(uint32_t id, uint32_t stream, Time time) {
  const Time noticed = progress_.next_in_call(stream, time);
  if (historian_ != nullptr && noticed > time) historian_->notices(id, stream, noticed);
  return noticed;
}

void Protocol::notice(const Notice& notice) {
  const auto [time, id, news] = notice;
  const Message& message = messages_[id];
  if (news == News::kAnswer) return hear_answer(id, next_in_call(id, message.sending_stream, time));
  const uint32_t noticing = message.ends[kReceiver].posted <= time
                                ? message.receiving_stream
                                : progress_.first_stream(message.envelope.to);
  const Time noticed = noticing == kNone ? time : next_in_call(id, noticing, time);
  news == News::kRequest ? answer(id, noticed) : acknowledge(id, noticed);
}

void Protocol::transmit(uint32_t id, Time start) {
  const Message& message = messages_[id];
  const Transfer transfer{id,           message.envelope.from, message.envelope.to,
                          message.call, !message.rendezvous,   message.bytes,
                          start};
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
       delivery.arrived});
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
  outcome_.hops += delivery.hops;
  outcome_.hop_bytes += delivery.hops * static_cast<double>(message.bytes);
  if (logs_) log(message, delivery);
  Time known = delivery.arrived;
  if (message.leg == Message::Leg::kToTarget) {
    if (message.to_fetch > 0) return turn_back(delivery.message, delivery.arrived);
    known = checked(known + latency(message.envelope.to, message.envelope.from));
  }
  if (message.acknowledged) {
    ++message.holders;
    message.transport->needs == Needs::kNobody
        ? acknowledge(delivery.message, known)
        : unnoticed_.emplace(known, delivery.message, News::kData);
  } else if (message.ends[kSender].done == kNever) {
    complete(message, kSender, message.leg == Message::Leg::kBack ? known : delivery.sent);
  }
  complete(message, kReceiver, known);
  if (message.probe != kNone) end_probe(delivery.message);
  messages_.release(delivery.message);
}

bool Protocol::advance(Time limit) {
  deliveries_.clear();
  const Time next_notice = unnoticed_.empty() ? kNever : std::get<Time>(unnoticed_.top());
  const Time next_lock = locks_.next_arrival();
  network_.advance(std::min({next_notice, next_lock, limit - Time{1}}), deliveries_);
  for (const Delivery& delivery : deliveries_) deliver(delivery);
  if (!deliveries_.empty()) return true;
  if (std::min(next_notice, next_lock) >= limit) return false;
  if (next_lock < next_notice) {
    locks_.hear_next([&](const LockRequest& request, Time time) { grant(request, time); });
    return true;
  }
  const Notice next = unnoticed_.top();
  unnoticed_.pop();
  notice(next);
  return true;
}

}  // namespace foretrace
