// Collects link statistics: always the totals, and on request the traffic on each link by sending
// rank and MPI call. A network model reports events to a Usage, but never reads from it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replay/network/means.h"
#include "replay/network/meter.h"
#include "replay/network/route_sums.h"
#include "replay/network/transfer.h"
#include "replay/support/hashing.h"

namespace foretrace {

class Usage {
 public:
  struct OfLink {
    uint32_t link_class = 0;
    Bytes bytes = 0;        // payload only
    Bytes fluid_bytes = 0;  // the payload that the analytic or flow model sent
    Time stalled{};         // time spent waiting for credits
    Sum sending_ps = {};    // sending time of all traffic except fluid_bytes

    // Returns how long the link was busy. In the analytic and flow models, that is the time that
    // its bytes would take at the link's full goodput.
    [[nodiscard]] double active_ps(Bandwidth goodput) const {
      return sending_ps.value() + static_cast<double>(fluid_bytes) / goodput.bytes_per_ps;
    }
  };
  // A link, and the rank and MPI call that sent bytes over it.
  struct Cause {
    LinkId link;
    Rank rank;
    uint32_t call;

    auto operator<=>(const Cause&) const = default;
  };
  struct CauseHash {
    size_t operator()(const Cause& cause) const {
      return mix(uint64_t{cause.link} << 32 | cause.rank, cause.call);
    }
  };

  // Without `has_meter`, the meter leaves out what the analytic and flow models send.
  Usage(bool by_link, bool has_meter) : by_link_(by_link), has_meter_(has_meter) {}

  [[nodiscard]] bool has_meter() const { return has_meter_; }
  void clear() { *this = Usage(by_link_, has_meter_); }

  [[gnu::noinline]] void stall(const Hop& hop, Time time) {
    if (by_link_) of(hop).stalled += time;
  }

  [[gnu::noinline]] void send(const Links& costs, const Hop& hop, Bytes bytes, Time sending,
                              Time until) {
    meter.count(costs, hop, static_cast<double>(bytes));
    if (by_link_) of(hop).sending_ps += static_cast<double>(sending.count());
    last_event = std::max(last_event, until);
  }

  [[gnu::noinline]] void carry(const Hop& hop, const Transfer& transfer, Bytes bytes) {
    if (by_link_) count(hop, transfer.from, transfer.call, bytes);
  }

  // Records bytes that the analytic or flow model sends on `route`. The per-link counts include
  // them only after settle().
  [[gnu::noinline]] void carry_fluid(const Links& costs, std::span<const Hop> route, Rank rank,
                                     uint32_t call, Bytes bytes) {
    constexpr size_t kMostRoutes = 1 << 19;
    if (has_meter_) meter.count_message(costs, route, bytes);
    if (!by_link_) return;
    unsettled_.add(route, rank, call, bytes);
    if (unsettled_.size() > kMostRoutes) settle();
  }
  void carry_fluid(const Links& costs, std::span<const Hop> route, const Transfer& transfer,
                   Bytes bytes) {
    carry_fluid(costs, route, transfer.from, transfer.call, bytes);
  }

  [[gnu::noinline]] void carry_mean(const Links& costs, const lossy::Circuit& circuit,
                                    const Transfer& transfer, const lossy::MeanTransfer& mean) {
    meter.needed_packets += mean.needed;
    meter.sent_packets += mean.sent;
    lossy::each_load(costs, circuit, mean.sent, [&](const Hop& hop, double bytes, bool is_back) {
      meter.count(costs, hop, bytes);
      if (by_link_ && bytes > 0)
        of(hop).sending_ps += bytes / costs.cost(hop).bandwidth.bytes_per_ps;
      if (!is_back) carry(hop, transfer, transfer.bytes);
    });
  }

  [[gnu::noinline]] void carry_empty(const Links& costs, std::span<const Hop> route) {
    meter.count_message(costs, route, 0);
  }

  // Records a transfer under a link protocol that is simulated packet by packet.
  [[gnu::noinline]] void carry_packets(const lossy::Circuit& circuit, const Transfer& transfer,
                                       uint64_t needed) {
    meter.needed_packets += needed;
    for (const Hop& hop : circuit.out) carry(hop, transfer, transfer.bytes);
  }
  void send_packet() { meter.sent_packets += 1; }

  // Adds the per-route sums of carry_fluid() to the per-link counts.
  void settle() {
    unsettled_.take([&](std::span<const Hop> route, Rank rank, uint32_t call, Bytes bytes) {
      for (const Hop& hop : route) {
        count(hop, rank, call, bytes);
        of(hop).fluid_bytes += bytes;
      }
    });
  }

  // Multiplies all totals, for a run that is `repeats` times as long as its operations.
  void repeat(double repeats) {
    const auto sums = [&](auto&... each) { (each.multiply(repeats), ...); };
    settle();
    for (Sum& joules : meter.joules) sums(joules);
    sums(meter.port_ps, meter.sent_packets);
    meter.needed_packets = repeated(meter.needed_packets, repeats);
    for (auto& [link, own] : links) {
      own.bytes = repeated(own.bytes, repeats);
      own.fluid_bytes = repeated(own.fluid_bytes, repeats);
      own.stalled = scaled(own.stalled, repeats);
      sums(own.sending_ps);
    }
    for (auto& [cause, bytes] : causes) bytes = repeated(bytes, repeats);
    last_event = scaled(last_event, repeats);
  }

  Meter meter;
  std::unordered_map<LinkId, OfLink> links;
  std::unordered_map<Cause, Bytes, CauseHash> causes;
  Time last_event{};  // may follow the run's end, if an acknowledgement is in flight

 private:
  void count(const Hop& hop, Rank rank, uint32_t call, Bytes bytes) {
    if (bytes == 0) return;
    add_bytes(of(hop).bytes, bytes);
    causes[{hop.link, rank, call}] += bytes;
  }

  OfLink& of(const Hop& hop) {
    return links.try_emplace(hop.link, OfLink{hop.link_class}).first->second;
  }

  bool by_link_;
  bool has_meter_;
  RouteSums unsettled_;
};

}  // namespace foretrace
