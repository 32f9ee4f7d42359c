// The nodes' side of the packet model: cutting messages into packets, and putting them together.
#include <algorithm>

#include "replay/network/models/packet.h"

namespace foretrace {

std::optional<Delivery> PacketNetwork::start(const Transfer& transfer) {
  format_.check_packets(transfer.bytes);
  transfers_.announce(transfer);
  return std::nullopt;
}

void PacketNetwork::depart(uint32_t id) {
  const uint32_t port = ports_.of(fabric_.link_from(transfers_[id].transfer.from));
  ports_[port].transfers.push(id);
  wake(port, now_);
}

Time PacketNetwork::serve_node(uint32_t port_id) {
  const auto next_acknowledgement = [&] {
    const auto& waiting = ports_[port_id].acknowledgements;
    return waiting.empty() ? kNever : waiting.front().due;
  };
  Port& port = ports_[port_id];
  const bool acknowledges = next_acknowledgement() <= now_;
  uint32_t channel = acknowledges ? channel_for(port, channel_set(0, true), {0, 1}) : kNone;
  uint32_t id = kNone;
  if (channel != kNone) {
    id = new_packet(port.acknowledgements.pop().route, {0, 1});
  } else {
    if (port.transfers.empty()) return acknowledges ? stall(port) : next_acknowledgement();
    const auto& [transfer, progress, order] = transfers_[port.transfers.front()];
    const Bytes payload = std::min(transfer.bytes - progress.sent_bytes, format_.payload);
    const Cargo cargo{static_cast<uint32_t>(payload), 0};
    channel = channel_for(port, 0, cargo);
    if (channel == kNone)
      return std::min(stall(port), acknowledges ? kNever : next_acknowledgement());
    id = cut_packet(port, cargo);
  }
  send(port_id, id, channel);
  return ports_[port_id].transfers.empty() ? next_acknowledgement() : now_;
}

uint32_t PacketNetwork::cut_packet(Port& port, Cargo cargo) {
  const uint32_t transfer_id = port.transfers.pop();
  const Transfer& transfer = transfers_[transfer_id].transfer;
  Progress& progress = transfers_[transfer_id].progress;
  const uint64_t number = first_packet(transfer) + progress.sent_packets++;
  const uint32_t id = new_packet(take_route(transfer_id, number, false), cargo);
  progress.sent_bytes += cargo.payload;
  if (progress.sent_bytes < transfer.bytes) {
    port.transfers.push(transfer_id);
    return id;
  }
  progress.left = checked(now_ + ports_.time_on(ports_.wire(port.wire), cargo));
  delivered_.push_back({transfer.message, 0, progress.left, kNever});
  transfers_.has_left(transfer_id);
  if (fabric_.is_elsewhere(transfer.to)) {
    write(fabric_.shard->owner_of(transfer.to), kNever, Letter::kLeft, ticket_of(transfer),
          progress.left);
    forget(transfer_id);
  }
  return id;
}

uint32_t PacketNetwork::take_route(uint32_t transfer_id, uint64_t number, bool is_acknowledgement) {
  auto& [transfer, progress, order] = transfers_[transfer_id];
  uint32_t& shared = progress.routes.at(is_acknowledgement ? 1 : 0);
  uint32_t id = shared;
  if (id == kNone) {
    id = routes_.take();
    Route& route = routes_[id];
    route.steps.clear();
    route.name = {transfer.from, transfer.to, number, transfer.order, is_acknowledgement};
    if (is_acknowledgement) std::swap(route.name.from, route.name.to);
    route.transfer = transfer_id;
    route.users = shares_routes_ ? 1 : 0;
    if (shares_routes_) shared = id;
  }
  ++routes_[id].users;
  return id;
}

uint32_t PacketNetwork::new_packet(uint32_t route, Cargo cargo) {
  const uint32_t id = packets_.take();
  packets_[id] = {cargo, route};
  return id;
}

void PacketNetwork::forget(uint32_t transfer) {
  for (const uint32_t route : transfers_[transfer].progress.routes) release_route(route);
  transfers_.forget(transfer);
}

[[gnu::noinline]] void PacketNetwork::enter_node(uint32_t id) {
  const Packet packet = packets_[id];
  const Route::Name name = routes_[packet.route].name;
  const uint32_t transfer_id = routes_[packet.route].transfer;
  packets_.give_back(id);
  release_route(packet.route);
  if (packet.cargo.is_acknowledgement != 0) return;
  auto& [transfer, progress, order] = transfers_[transfer_id];
  if (format_.acknowledgement > 0) {
    const uint32_t port = ports_.of(fabric_.link_from(transfer.to));
    ports_[port].acknowledgements.push({packet.tail, take_route(transfer_id, name.number, true)});
    wake(port, packet.tail);
  }
  progress.hop_bytes +=
      (name.first_step + packet.next_step - 2.0) * std::max<uint32_t>(packet.cargo.payload, 1);
  if (++progress.arrived_packets * format_.payload < transfer.bytes) return;
  const auto bytes = static_cast<double>(std::max<Bytes>(transfer.bytes, 1));
  delivered_.push_back({transfer.message, progress.hop_bytes / bytes, progress.left,
                        std::max(packet.tail, progress.not_before)});
  if (fabric_.is_elsewhere(transfer.from)) expected_.erase(expected(ticket_of(transfer)));
  forget(transfer_id);
}

void PacketNetwork::start_in_turn(const Transfer& transfer, Time asked) {
  format_.check_packets(transfer.bytes);
  const NicTurn turn{asked, ticket_of(transfer), transfer.start, transfers_.announce(transfer)};
  if (!fabric_.is_elsewhere(transfer.to)) return turns_.push_back(turn);
  write(fabric_.shard->owner_of(transfer.to), kNever, Letter::kTurn, turn);
}

// Serves those who asked for a turn before this window, which are now known from all shards. A
// transfer arrives no sooner than it would if it started at its turn and met no other.
[[gnu::noinline]] void PacketNetwork::give_turns() {
  std::ranges::sort(turns_, {}, [](const NicTurn& turn) {
    return std::tuple(turn.asked, turn.ticket.from, turn.ticket.order, turn.ticket.to);
  });
  const auto later = std::ranges::lower_bound(turns_, now_, {}, &NicTurn::asked);
  for (const NicTurn& turn : std::span(turns_.begin(), later)) {
    int64_t& free = nic_free_[fabric_.link_to(turn.ticket.to).link];
    const Time given = std::max(Time{free}, turn.asked);
    free = checked(given + links_.node().message_gap).count();
    if (given <= turn.start) continue;
    auto& [transfer, progress, order] = transfers_[turn.transfer];
    Transfer delayed = transfer;
    delayed.start = given;
    progress.not_before =
        deliver_alone(delayed, fabric_.path(transfer.from, transfer.to, transfer.bytes)).arrived;
  }
  turns_.erase(turns_.begin(), later);
}

}  // namespace foretrace
