// What the packet model does where two shards meet (network/shard.h).
//
// Both shards have a Port for a link between them. The sender's sends packets and gets credits as
// letters, and the receiver's holds the link's buffers. A route is a function of its name, so a
// shard works out its own stretch when the first packet comes, and keeps it while packets use it.
#include "replay/network/models/packet.h"

namespace foretrace {

uint32_t PacketNetwork::hash_of(const Route::Name& name) {
  return mix(Ticket{name.from, name.to, name.order}.hash() + name.number, name.first_step);
}

IdTable::Entry& PacketNetwork::expected(const Ticket& ticket) {
  return expected_.find(ticket.hash(),
                        [&](uint32_t id) { return ticket_of(transfers_[id].transfer) == ticket; });
}

void PacketNetwork::expect(const Transfer& transfer) {
  IdTable::Entry& entry = expected(ticket_of(transfer));
  if (entry.id != kNone) fail("two of its messages cannot be told apart");
  expected_.put(entry, {ticket_of(transfer).hash(), transfers_.keep(transfer)});
}

[[gnu::noinline]] void PacketNetwork::send_abroad(uint32_t to, uint32_t id) {
  const Packet& packet = packets_[id];
  Route::Name name = routes_[packet.route].name;
  name.first_step += packet.next_step - 1;
  write(to, packet.head, Letter::kPacket, name, routes_[packet.route].transfer, packet.cargo,
        packet.channel, packet.head, packet.tail);
  release_route(packet.route);
  packets_.give_back(id);
}

void PacketNetwork::take_in(Mail& mail) {
  const auto name = mail.take<Route::Name>();
  const auto at_source = mail.take<uint32_t>();
  const uint32_t hash = hash_of(name);
  IdTable::Entry& entry =
      visiting_.find(hash, [&](uint32_t other) { return routes_[other].name == name; });
  uint32_t route_id = entry.id;
  if (route_id == kNone) {
    visiting_.put(entry, {hash, route_id = routes_.take()});
    Route& route = routes_[route_id];
    route.steps.clear();
    route.name = name;
    route.users = 0;
    const bool is_expected = !name.is_acknowledgement && fabric_.is_elsewhere(name.from) &&
                             !fabric_.is_elsewhere(name.to);
    route.transfer = is_expected ? expected({name.from, name.to, name.order}).id : at_source;
    choose_route(route);
  }
  Route& route = routes_[route_id];
  ++route.users;
  const uint32_t id = packets_.take();
  // A braced list is evaluated in order.
  const Packet& packet = packets_[id] = {.cargo = mail.take<Cargo>(),
                                         .route = route_id,
                                         .next_step = 1,
                                         .came_by = route.steps[0].port,
                                         .channel = mail.take<uint32_t>(),
                                         .head = mail.take<Time>(),
                                         .tail = mail.take<Time>()};
  Port& input = ports_[packet.came_by];
  if (input.channels.size() <= packet.channel) input.channels.resize(packet.channel + 1);
  enter_switch(id);
}

void PacketNetwork::open(Mail& mail) {
  switch (mail.take<Letter>()) {
    case Letter::kPacket:
      return take_in(mail);
    case Letter::kCredit: {
      const uint32_t port = ports_.of({mail.take<LinkId>(), 0});
      return give_credit(port, mail.take<Port::Credit>());
    }
    case Letter::kTurn: {
      NicTurn& turn = turns_.emplace_back(mail.take<NicTurn>());
      turn.transfer = expected(turn.ticket).id;
      return;
    }
    case Letter::kLeft: {
      const uint32_t id = expected(mail.take<Ticket>()).id;
      transfers_[id].progress.left = mail.take<Time>();
    }
  }
}

}  // namespace foretrace
