// Runs the packet model's events, in the order of time or in windows, and prefetches for them.
#include <algorithm>

#include "replay/network/models/packet.h"
#include "replay/support/prefetch.h"

namespace foretrace {

void PacketNetwork::fetch_node(const Port& port, bool is_loaded) {
  if (!port.acknowledgements.empty()) {
    const Port::Acknowledgement& first = port.acknowledgements.front();
    is_loaded ? prefetch<2 * kCacheLine>(&routes_[first.route]) : prefetch(&first);
  }
  if (port.transfers.empty()) return;
  const uint32_t& first = port.transfers.front();
  is_loaded ? prefetch<sizeof(transfers_[0])>(&transfers_[first]) : prefetch(&first);
}

void PacketNetwork::fetch_queues(const Port& port) {
  prefetch(port.credits.first_place());
  if (port.is_at_node) fetch_node(port, false);
  for (const Port::Lane& lane : port.lanes) {
    if (lane.first == kNone) break;
    prefetch(&packets_[lane.first]);
    fetched_.push_back(lane.first);
  }
}

// Prefetches the data for upcoming events. This takes several passes, because each pass loads the
// addresses that the next pass needs.
[[gnu::noinline]] void PacketNetwork::fetch(std::span<const Events::Event> events) {
  for (const auto& [key, event] : events) {
    if (event.packet == kNone) {
      prefetch<sizeof(Port)>(&ports_[event.port]);
      continue;
    }
    prefetch(&packets_[event.packet]);
    if (event.port != kNone) prefetch<Port::kBytesOfIdleUse>(&ports_[event.port]);
  }
  fetched_.clear();
  for (const auto& [key, event] : events) {
    if (event.packet != kNone) {
      fetched_.push_back(event.packet);
      if (event.port != kNone) prefetch(ports_[event.port].credits.first_place());
      continue;
    }
    fetch_queues(ports_[event.port]);
  }
  for (const uint32_t id : fetched_) {
    const Packet& packet = packets_[id];
    prefetch<2 * kCacheLine>(&routes_[packet.route]);
    prefetch(&ports_[packet.came_by]);
    if (format_.output_queues) prefetch(&packets_[packet.next]);
  }
  for (const auto& [key, event] : events) {
    if (event.packet == kNone && ports_[event.port].is_at_node)
      fetch_node(ports_[event.port], true);
  }
  for (const uint32_t id : fetched_) {
    const Packet& packet = packets_[id];
    prefetch(routes_[packet.route].steps.begin() + packet.next_step + 1);
    prefetch(ports_[packet.came_by].credits.next_place());
  }
}

// Runs the events before `time`, and stops early if an event produces a delivery.
[[gnu::flatten]] void PacketNetwork::run_until(Time time) {
  constexpr size_t kPortsInCache = 1 << 9;
  const uint64_t end = time == kNever ? Events::kEmpty : key_of(time, Phase::kNodeWakes);
  const auto soon = [&](std::span<const Events::Event> events) {
    if (ports_.size() > kPortsInCache) fetch(events);
  };
  for (uint64_t key = events_.next(); key < end && delivered_.empty(); key = events_.next()) {
    now_ = Time{key / static_cast<uint64_t>(Phase::kCount)};
    const auto [port, packet] = events_.pop(soon);
    if (port == kNone) {
      enter_switch(packet);
    } else if (packet != kNone) {
      become_ready(port, packet, events_.next() > key_of(now_, Phase::kReady));
    } else if (ports_[port].wakes_at == now_) {
      serve(port);
    }
    poll_();
  }
}

// With FIFO queues, the first of several simultaneous events gets the input. This comes close to
// the order of the exact method, from what one switch knows.
bool PacketNetwork::was_scheduled_before(Event one, Event other) {
  if (one.packet == kNone) return ports_[one.port].stamp < ports_[other.port].stamp;
  const auto key = [&](const Packet& packet) {
    return std::tuple(packet.stamp(), ports_[packet.came_by].link, packet.channel);
  };
  return key(packets_[one.packet]) < key(packets_[other.packet]);
}

// Runs the switches through their next window. All that happens in it was scheduled before it, and
// reaches the nodes after it. So it runs at the window's start, ahead of the nodes.
[[gnu::flatten]] void PacketNetwork::run_window() {
  constexpr size_t kPortsInCache = 1 << 9;
  const Time start = now_ = windows_.next();
  if (!turns_.empty()) give_turns();
  const auto soon = [&](std::span<const Events::Event> events) {
    if (ports_.size() > kPortsInCache) fetch(events);
  };
  stamps_ = 0;
  const auto is_before = [&](Event one, Event other) {
    return !format_.output_queues && was_scheduled_before(one, other);
  };
  const size_t events = windows_.run(soon, is_before, [&](Time time, Event event, bool is_alone) {
    now_ = time;
    if (event.packet != kNone) {
      become_ready(event.port, event.packet, is_alone);
    } else if (ports_[event.port].wakes_at == now_) {
      serve(event.port);
    }
  });
  now_ = start;
  if (fabric_.shard != nullptr) fabric_.shard->work += events;
  poll_(events);
}

Instant PacketNetwork::next_event() {
  const uint64_t key = events_.next();
  const Time packet =
      key == Events::kEmpty ? kNever : Time{key / static_cast<uint64_t>(Phase::kCount)};
  return {std::min({packet, transfers_.next(now_), windows_.next()}), Instant::kAfterNodes};
}

// If a message starts at the same time as a packet event, the message goes first.
void PacketNetwork::run(Instant end, std::vector<Delivery>& deliveries) {
  const Time departure = transfers_.next(now_);
  const Time window = windows_.next();
  // The nodes may schedule a window before that one, but not before their next event's has ended.
  if (window_ > Time{}) end.time = std::min(end.time, (next_event().time / window_ + 1) * window_);
  run_until(std::min({departure, window, end.time}));
  if (delivered_.empty() && window <= departure && window < end.time) {
    run_window();
  } else if (delivered_.empty() && departure < end.time) {
    now_ = std::max(now_, departure);
    transfers_.release(fabric_, now_, [&](uint32_t id) { depart(id); }, expects);
  }
  deliveries.swap(delivered_);
}

}  // namespace foretrace
