#include "replay/mpi/protocol.h"

#include <algorithm>

namespace foretrace {

Request Protocol::send(const Envelope& envelope, Bytes bytes, SendMode mode, Time& clock) {
  const uint32_t id = messages_.meet(envelope);
  Message& message = messages_[id];
  message.bytes = bytes;
  message.ends[kSender].posted = clock;
  message.rendezvous =
      mode == SendMode::kSynchronous || (mode == SendMode::kStandard && bytes > costs_.eager_limit);
  clock = checked(clock + costs_.overhead(bytes));
  if (!message.rendezvous) {
    message.ends[kSender].done = clock;
    transmit(id, clock);
  } else if (message.ends[kReceiver].posted != kNever) {
    shake_hands(id);
  }
  return {id, kSender};
}

Request Protocol::receive(const Envelope& envelope, uint32_t stream, Time clock) {
  const uint32_t id = messages_.meet(envelope);
  Message& message = messages_[id];
  message.ends[kReceiver].posted = clock;
  message.receiving_stream = stream;
  if (message.rendezvous) shake_hands(id);
  return {id, kReceiver};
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
  const Time asked = message.ends[kSender].posted + costs_.overhead(message.bytes) +
                     fabric_.path(message.envelope.from, message.envelope.to).latency;
  const Time matched = std::max(asked, message.ends[kReceiver].posted);
  if (costs_.progress_in_call && message.receiving_stream != kNone) {
    unanswered_.emplace(matched, id);
  } else {
    answer(id, matched);
  }
}

void Protocol::answer(uint32_t id, Time time) {
  const Envelope& envelope = messages_[id].envelope;
  transmit(id, checked(time + fabric_.path(envelope.to, envelope.from).latency));
}

void Protocol::transmit(uint32_t id, Time start) {
  const Message& message = messages_[id];
  const Transfer transfer{
      id, message.envelope.from, message.envelope.to, !message.rendezvous, message.bytes, start};
  if (const auto delivery = network_.start(transfer)) deliver(*delivery);
}

void Protocol::deliver(const Delivery& delivery) {
  Message& message = messages_[delivery.message];
  if (message.rendezvous) complete(message, kSender, delivery.sent);
  complete(message, kReceiver, delivery.arrived);
  ++outcome_.transfers;
  outcome_.hops += delivery.hops;
  if (logs_) {
    TransferLog& log = outcome_.log;
    log.sender.push_back(message.envelope.from);
    log.receiver.push_back(message.envelope.to);
    log.bytes.push_back(message.bytes);
    log.hops.push_back(delivery.hops);
    log.collective.push_back(static_cast<uint8_t>(message.envelope.collective));
    log.posted_s.push_back(to_seconds(message.ends[kSender].posted));
    log.arrived_s.push_back(to_seconds(delivery.arrived));
  }
  messages_.release(delivery.message);
}

bool Protocol::advance() {
  deliveries_.clear();
  network_.advance(unanswered_.empty() ? kNever : unanswered_.top().first, deliveries_);
  for (const Delivery& delivery : deliveries_) deliver(delivery);
  if (!deliveries_.empty()) return true;
  if (unanswered_.empty()) return false;
  const auto [time, id] = unanswered_.top();
  unanswered_.pop();
  answer(id, progress_.next_in_call(messages_[id].receiving_stream, time));
  return true;
}

}  // namespace foretrace
