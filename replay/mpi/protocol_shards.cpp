// Messages whose ranks are in two shards (network/shard.h).
//
// Each shard has an entry for such a message, and only the receiver's takes part in matching. The
// RTS, the CTS, the data and the acknowledgement are letters, which carry what the other entry
// needs to know.
#include "replay/mpi/protocol.h"

namespace foretrace {

void Protocol::refuse_in_shards() const {
  if (fabric_.shard != nullptr) fail("the job uses one-sided communication or storage nodes");
}

uint32_t& Protocol::twin_of(uint32_t id) {
  if (id >= twins_.size()) twins_.resize(id + 1);
  return twins_[id];
}

uint32_t Protocol::add_outgoing(const Envelope& envelope) {
  const uint32_t id = requests_.create<Message, Message::kHolders - 1>();
  requests_.message(id).envelope = envelope;
  return id;
}

uint32_t Protocol::add_incoming(const Message& sent, uint32_t twin) {
  const uint32_t id = matching.meet(sent.envelope);
  Message& message = requests_.message(id);
  const Message own = std::exchange(message, sent);
  message.posted[kReceiver] = own.posted[kReceiver];
  message.receiving_thread = own.receiving_thread;
  message.probe = own.probe;
  twin_of(id) = twin;
  requests_.release(id);  // for the sender
  return id;
}

// Without a delivery, the network model finds the arrival in the receiver's shard.
void Protocol::write_data(uint32_t id, const std::optional<Delivery>& delivery) {
  const Message& message = requests_.message(id);
  const Time effect =
      delivery ? delivery->sent + message.buffers.stretched(delivery->arrived - delivery->sent)
               : kNever;
  write(message.envelope.to, effect, Letter::kData, message, message.rendezvous ? twin_of(id) : id,
        delivery);
  if (delivery) deliver({id, 0, delivery->sent, kNever});
}

void Protocol::read_data(Mail& mail) {
  const auto sent = mail.take<Message>();
  const auto given = mail.take<uint32_t>();
  const uint32_t id = sent.rendezvous ? given : add_incoming(sent, given);
  const auto delivery = mail.take<std::optional<Delivery>>();
  if (delivery) return deliver({id, delivery->hops, delivery->sent, delivery->arrived});
  network_.in_windows()->expect(sent.transfer(id, {}));
}

// Only a window after a first send is it known that the other rank has not sent earlier.
void Protocol::connect_shards(uint64_t pair, Time first_send) {
  const Time window = fabric_.shard->window;
  if (costs_.transports[kBetweenNodes].connection < window)
    fail("mpi.connection is shorter than the links' latency");
  Time& first = connections_[pair].first_send;
  if (first_send >= first) return;
  first = first_send;
  engine_.schedule({first + window, kConnectEvent, 0, pair, 0});
}

void Protocol::open(Mail& mail) {
  switch (mail.take<Letter>()) {
    case Letter::kConnect: {
      const auto pair = mail.take<uint64_t>();
      return connect_shards(pair, mail.take<Time>());
    }
    case Letter::kRts: {
      const auto sent = mail.take<Message>();
      return receive_rts(add_incoming(sent, mail.take<uint32_t>()));
    }
    case Letter::kCts: {
      const auto id = mail.take<uint32_t>();
      twin_of(id) = mail.take<uint32_t>();
      requests_.message(id).posted[kReceiver] = mail.take<Time>();
      return pass_cts(id, mail.take<Time>());
    }
    case Letter::kData:
      return read_data(mail);
    case Letter::kAcknowledgement: {
      const auto id = mail.take<uint32_t>();
      return acknowledge(id, mail.take<Time>());
    }
  }
}

}  // namespace foretrace
