// The switches' side of the packet model: queues, credits and arbitration.
#include "replay/network/models/packet.h"

#include <algorithm>
#include <utility>

#include "replay/support/assert.h"
#include "replay/support/prefetch.h"

namespace foretrace {

PacketNetwork::PacketNetwork(Fabric& fabric, Usage* usage)
    : fabric_(fabric),
      links_(fabric.links()),
      format_(links_.packets()),
      usage_(usage),
      adapts_(fabric.routing().adapts()),
      shares_routes_(!adapts_ && fabric.routing().pieces() == 1),
      channels_per_class_(
          std::max(format_.virtual_channels / fabric.routing().channel_classes(), 1U)),
      window_(adapts_ || !fabric.has_windows
                  ? Time{}
                  : std::min(links_.shortest_latency(), Windows<Event>::kLongest)),
      ports_(links_, fabric.shard),
      windows_(std::max(window_, Time{1})),
      nic_free_(links_.count()) {}

// Returns the time to send everything that is queued for the links in `hops`, plus one packet's
// time on the narrowest link.
double PacketNetwork::picoseconds(std::span<const Hop> hops) {
  double sum = 0;
  Bandwidth narrowest;
  for (const Hop& hop : hops) {
    narrowest.bytes_per_ps = std::min(narrowest.bytes_per_ps, links_.goodput(hop).bytes_per_ps);
    if (const Port* port = ports_.find(hop.link)) {
      sum += static_cast<double>((port->queued + std::max(port->free_at - now_, Time{})).count());
    }
  }
  return sum + static_cast<double>(format_.payload) / narrowest.bytes_per_ps;
}

uint32_t PacketNetwork::channel_set(uint32_t channel_class, bool is_acknowledgement) const {
  return format_.acknowledgement > 0 ? 2 * channel_class + (is_acknowledgement ? 1 : 0)
                                     : channel_class;
}

// Returns the emptiest virtual channel in `set`, or kNone if it has no room for the packet.
uint32_t PacketNetwork::channel_for(Port& port, uint32_t set, Cargo cargo) {
  if (port.ends_at_node) return 0;
  const Wire& wire = ports_.wire(port.wire);
  const uint32_t best = port.emptiest(set * channels_per_class_, channels_per_class_);
  const auto taken = static_cast<int64_t>(port.channels[best].taken + ports_.size_on(wire, cargo));
  return static_cast<double>(taken) <= wire.buffer ? best : kNone;
}

// Schedules a port to be served at `time`, unless it is due sooner. A wake-up that this one
// replaces stays in the event queue, and is ignored when it comes up.
void PacketNetwork::wake(uint32_t port_id, Time time) {
  Port& port = ports_[port_id];
  time = std::max({time, port.free_at, now_});
  if (time >= port.wakes_at) return;
  port.wakes_at = time;
  schedule(time, port.is_at_node ? Phase::kNodeWakes : Phase::kSwitchWakes, {port_id, kNone});
}

void PacketNetwork::schedule(Time time, Phase phase, Event event) {
  if (window_ == Time{} || phase == Phase::kNodeWakes)
    return events_.push(key_of(time, phase), event);
  windows_.push(ports_.cell_of(event.port), time, phase == Phase::kSwitchWakes, event);
}

void PacketNetwork::serve(uint32_t port_id) {
  Port& port = ports_[port_id];
  port.wakes_at = kNever;
  port.take_credits(now_);
  const Time since = std::exchange(port.stalled_since, kNever);
  if (since != kNever && usage_ != nullptr) usage_->stall(port.hop, now_ - since);
  wake(port_id, port.is_at_node ? serve_node(port_id) : serve_switch(port_id));
  if (needs_stamps()) ports_[port_id].stamp = new_stamp();
}

Time PacketNetwork::stall(Port& port) {
  port.stalled_since = now_;
  return port.credits.empty() ? kNever : port.credits.front().arrives;
}

[[gnu::noinline]] void PacketNetwork::choose_route(Route& route) {
  const Route::Name& name = route.name;
  for (const Hop& hop :
       fabric_.route(name.from, name.to, name.number, this).subspan(name.first_step)) {
    const uint32_t id = ports_.of(hop);
    route.steps.push_back({id, channel_set(hop.channel_class, name.is_acknowledgement)});
    if (fabric_.shard != nullptr && ports_[id].abroad != Port::kHere && route.steps.size() > 1)
      return;
  }
}

void PacketNetwork::release_route(uint32_t route) {
  if (route == kNone || --routes_[route].users > 0) return;
  if (const Route::Name& name = routes_[route].name; name.first_step > 0)
    visiting_.erase(hash_of(name), route);
  routes_.give_back(route);
}

void PacketNetwork::become_ready(uint32_t port_id, uint32_t id, bool is_alone) {
  Port& port = ports_[port_id];
  // Fast path: most packets find an idle port, and no other packet that is ready at the same time.
  const Packet& packet = packets_[id];
  if (port.lanes.empty() && port.free_at <= now_ && is_alone &&
      (format_.output_queues || ports_[packet.came_by].read_until <= now_)) {
    port.take_credits(now_);
    if (const uint32_t channel = channel_for(port, packet.set, packet.cargo); channel != kNone) {
      ++port.round;
      return forward(port_id, id, channel);
    }
  }
  line_up(port, id);
  if (needs_stamps() && std::max(now_, port.free_at) < port.wakes_at) port.stamp = new_stamp();
  wake(port_id, now_);
}

void PacketNetwork::line_up(Port& port, uint32_t id) {
  const Packet& packet = packets_[id];
  const uint32_t set = packet.set;
  Port::Lane* lane = port.lanes.begin();
  while (lane != port.lanes.end() && (lane->input != packet.came_by || lane->set != set)) ++lane;
  if (lane == port.lanes.end()) {
    port.lanes.push_back(
        {.input = packet.came_by, .set = set, .link = ports_[packet.came_by].link});
    lane = &port.lanes.back();
  }
  lane->last_round = std::max(lane->last_round, port.round) + 1;
  const Turn turn{lane->last_round, packet.turn.serial};
  const uint32_t before = std::exchange(lane->last, id);
  if (lane->first != kNone) {
    packets_[before].next = id;
    packets_[before].turn = turn;
    return;
  }
  lane->first = id;
  lane->turn = turn;
  port.sort(lane);
}

// Removes and returns a lane's first packet. An emptied lane is kept only if its input has already
// used turns in future rounds of the round robin.
uint32_t PacketNetwork::take_first(Port& port, Port::Lane* lane) {
  const uint32_t id = lane->first;
  const bool is_last = id == lane->last;
  if (is_last && lane->last_round <= port.round) {
    for (; lane + 1 != port.lanes.end(); ++lane) *lane = lane[1];
    port.lanes.pop_back();
    return id;
  }
  lane->first = is_last ? kNone : packets_[id].next;
  if (!is_last && lane->first != lane->last) prefetch(&packets_[packets_[lane->first].next]);
  lane->turn = is_last ? Port::Lane::kEmpty : packets_[id].turn;
  port.sort(lane);
  return id;
}

// With FIFO input queues, an input sends one packet at a time. If a packet's input is still busy,
// this takes the packet out of its lane and makes it ready again when the input is free.
void PacketNetwork::defer_blocked_inputs(uint32_t port_id) {
  Port& port = ports_[port_id];
  for (Port::Lane* lane = port.lanes.begin(); lane != port.lanes.end() && lane->first != kNone;) {
    const Time readable = ports_[lane->input].read_until;
    if (readable <= now_ || !port.leads_its_set(lane)) {
      ++lane;
      continue;
    }
    const Turn turn = lane->turn;
    const uint32_t id = take_first(port, lane);
    packets_[id].turn = turn;
    if (needs_stamps()) packets_[id].set_stamp(new_stamp());
    schedule(readable, Phase::kReady, {port_id, id});
  }
}

Time PacketNetwork::serve_switch(uint32_t port_id) {
  Port& port = ports_[port_id];
  if (!format_.output_queues) defer_blocked_inputs(port_id);
  Port::Lane* lane = port.lanes.begin();
  for (; lane != port.lanes.end() && lane->first != kNone; ++lane) {
    if (!port.leads_its_set(lane)) continue;
    const uint32_t channel = channel_for(port, lane->set, packets_[lane->first].cargo);
    if (channel == kNone) continue;
    port.round = std::max(port.round, lane->turn.round);
    const uint32_t id = take_first(port, lane);
    const bool has_more = !port.lanes.empty();
    forward(port_id, id, channel);
    return has_more ? now_ : kNever;
  }
  return lane != port.lanes.begin() ? stall(port) : kNever;
}

// Moves a packet through the switch and returns its credit. The crossbar runs at the speed of the
// faster of the input and the output link.
void PacketNetwork::forward(uint32_t port_id, uint32_t id, uint32_t channel) {
  const Packet& packet = packets_[id];
  Port& port = ports_[port_id];
  const Time sending = ports_.time_on(ports_.wire(port.wire), packet.cargo);
  port.queued -= adapts_ ? sending : Time{};
  Port& input = ports_[packet.came_by];
  const Wire& wire = ports_.wire(input.wire);
  Time read = std::max(packet.tail, now_ + std::min(packet.tail - packet.head, sending));
  if (window_ == Time{} || !format_.output_queues)
    read = input.read_until = std::max(input.read_until, read);
  const Port::Credit credit{checked(read + wire.cost.latency), packet.channel,
                            ports_.size_on(wire, packet.cargo)};
  if (input.abroad == Port::kHere) {
    give_credit(packet.came_by, credit);
  } else {
    write(input.abroad, credit.arrives, Letter::kCredit, input.link, credit);
  }
  if (!format_.output_queues) {
    input.channels[packet.channel].first = packet.behind;
    if (packet.behind != kNone) wait_for_port(packet.behind);
  }
  send(port_id, id, channel);
}

void PacketNetwork::give_credit(uint32_t port_id, Port::Credit credit) {
  Port& port = ports_[port_id];
  port.credits.insert(credit, &Port::Credit::arrives);
  if (port.stalled_since != kNever) wake(port_id, credit.arrives);
}

// Sends a packet over a port's link. Invalidates references to ports and packets.
void PacketNetwork::send(uint32_t port_id, uint32_t id, uint32_t channel) {
  Port& port = ports_[port_id];
  Packet& packet = packets_[id];
  const Wire& wire = ports_.wire(port.wire);
  const Time sending = ports_.time_on(wire, packet.cargo);
  port.free_at = now_ + sending;
  packet.came_by = port_id;
  packet.channel = channel;
  packet.head = now_ + wire.cost.latency;
  packet.tail = checked(packet.head + sending);
  ++packet.next_step;
  if (usage_ != nullptr) [[unlikely]] {
    usage_->send(links_, port.hop, ports_.size_on(wire, packet.cargo), sending, port.free_at);
    if (packet.cargo.is_acknowledgement == 0) {
      usage_->carry(port.hop, transfers_[routes_[packet.route].transfer].transfer,
                    packet.cargo.payload);
    }
  }
  if (port.ends_at_node) return enter_node(id);
  port.channels[channel].taken += ports_.size_on(wire, packet.cargo);
  FORETRACE_ASSERT(static_cast<double>(port.channels[channel].taken) <= wire.buffer);
  // An adaptive routing reads the queues, so a packet must join the next switch's queue at its true
  // arrival time. Otherwise it can join now, which saves an event.
  if (adapts_) {
    events_.push(key_of(packet.head, Phase::kArrives), {kNone, id});
  } else if (port.abroad != Port::kHere) {
    send_abroad(port.abroad, id);
  } else {
    enter_switch(id);
  }
}

void PacketNetwork::enter_switch(uint32_t id) {
  Packet& packet = packets_[id];
  Route& route = routes_[packet.route];
  if (route.steps.empty()) choose_route(route);
  if (adapts_) {
    const Route::Step& step = route.steps[packet.next_step];
    ports_[step.port].queued += ports_.time_on(ports_.wire_of(step.port), packet.cargo);
  }
  if (!format_.output_queues) {
    packet.behind = kNone;
    Port::Channel& channel = ports_[packet.came_by].channels[packet.channel];
    const uint32_t before = std::exchange(channel.last, id);
    if (channel.first != kNone) {
      packets_[before].behind = id;
      return;
    }
    channel.first = id;
  }
  wait_for_port(id);
}

void PacketNetwork::wait_for_port(uint32_t id) {
  Packet& packet = packets_[id];
  const Route::Step& step = routes_[packet.route].steps[packet.next_step];
  packet.set = step.set;
  const Time sending = ports_.time_on(ports_.wire_of(step.port), packet.cargo);
  const Time ready =
      format_.cut_through ? std::max(packet.head, packet.tail - sending) : packet.tail;
  packet.turn.serial = window_ == Time{} ? serial_++ : std::max(packet.head, now_).count();
  if (needs_stamps()) {
    const Time sent = packet.head - ports_.wire_of(packet.came_by).cost.latency;
    packet.set_stamp(now_ < packet.head ? Stamp{sent} : new_stamp());
  }
  schedule(std::max(ready, now_), Phase::kReady, {step.port, id});
}

}  // namespace foretrace
