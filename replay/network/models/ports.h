// The ports of the packet model. A link's port is created when a route first uses the link.
#pragma once

#include <algorithm>
#include <vector>

#include "replay/network/models/port.h"
#include "replay/network/shard.h"
#include "replay/support/zeroed_array.h"

namespace foretrace {

// What one packet carries. 31 bits are enough, because a payload is at most 2^30 bytes.
struct Cargo {
  uint32_t payload : 31;
  uint32_t is_acknowledgement : 1;
};

class Ports {
 public:
  // `shard` is null if the replay is not split.
  Ports(const Links& links, const Shard* shard)
      : links_(links), shard_(shard), format_(links.packets()), port_after_(links.count()) {}

  Port& operator[](uint32_t id) { return ports_[id]; }
  [[nodiscard]] size_t size() const { return ports_.size(); }
  [[nodiscard]] const Wire& wire(uint32_t id) const { return wires_[id]; }

  // These two do not load the port itself.
  [[nodiscard]] const Wire& wire_of(uint32_t port) const { return wires_[wire_of_[port]]; }
  // Returns the port's cell for Windows. With FIFO queues, a switch's ports compete for its inputs.
  [[nodiscard]] uint32_t cell_of(uint32_t port) const {
    return format_.output_queues ? port : switch_of_[port];
  }

  // Returns a link's port, or null if no route has used the link yet.
  [[nodiscard]] const Port* find(LinkId link) const {
    return port_after_[link] != 0 ? &ports_[port_after_[link] - 1] : nullptr;
  }
  // Returns the index of a link's port, and creates the port if needed. Invalidates references to
  // ports.
  uint32_t of(const Hop& hop) {
    uint32_t& after = port_after_[hop.link];
    if (after == 0) after = add(hop);
    return after - 1;
  }

  [[nodiscard]] uint32_t size_on(const Wire& wire, Cargo cargo) const {
    if (!wire.has_headers) return cargo.payload;
    return cargo.is_acknowledgement != 0 ? format_.acknowledgement : cargo.payload + format_.header;
  }
  [[nodiscard]] Time time_on(const Wire& wire, Cargo cargo) const {
    if (cargo.payload == format_.payload) return wire.full;
    if (cargo.is_acknowledgement != 0) return wire.acknowledgement;
    return size_on(wire, cargo) / wire.cost.bandwidth;
  }

 private:
  [[gnu::noinline]] uint32_t add(const Hop& hop) {
    Port& port = ports_.emplace_back();
    port.hop = hop;
    port.wire = wire_like({links_.cost(hop), links_.has_headers(hop)});
    port.is_at_node = links_.leaves_node(hop);
    port.ends_at_node = links_.enters_node(hop);
    port.link = hop.link;
    const LinkEnds ends = links_.ends(hop);
    wire_of_.push_back(port.wire);
    if (!format_.output_queues) switch_of_.push_back(ends.from);
    if (shard_ != nullptr && !port.is_at_node && !port.ends_at_node) {
      for (const Switch end : {ends.from, ends.to}) {
        if (const uint32_t owner = shard_->owner_of_switch(end); owner != shard_->number())
          port.abroad = owner;
      }
    }
    return ports_.size();
  }

  uint32_t wire_like(Wire wire) {
    constexpr double kSparePackets = 8;
    const Bandwidth bandwidth = wire.cost.bandwidth;
    const auto known = std::ranges::find_if(wires_, [&](const Wire& other) {
      return other.cost == wire.cost && other.has_headers == wire.has_headers;
    });
    if (known != wires_.end()) return known - wires_.begin();
    wire.buffer = static_cast<double>(format_.buffer);
    if (format_.buffer == 0) {
      const auto round_trip = static_cast<double>(2 * wire.cost.latency.count());
      const Bytes largest = std::max(format_.payload + format_.header, format_.acknowledgement);
      wire.buffer = kSparePackets * static_cast<double>(largest) +
                    (round_trip > 0 ? round_trip * bandwidth.bytes_per_ps : 0);
    }
    wire.full = size_on(wire, {static_cast<uint32_t>(format_.payload), 0}) / bandwidth;
    wire.acknowledgement = size_on(wire, {0, 1}) / bandwidth;
    wires_.push_back(wire);
    return wires_.size() - 1;
  }

  const Links& links_;
  const Shard* shard_;
  const PacketFormat format_;
  ZeroedArray<uint32_t> port_after_;  // a link's index in ports_ plus one, or 0
  LargeVector<Port> ports_;
  std::vector<Wire> wires_;
  std::vector<uint32_t> wire_of_;
  std::vector<Switch> switch_of_;
};

}  // namespace foretrace
