// The analytic network model, which is Hockney's model (1994) applied along a route:
// arrival = start + the sum of the link latencies + bytes / the narrowest bandwidth
//
// A message that is split over several routes (pieces.h) takes the largest latency of those routes,
// plus the time that its busiest link needs for its bytes.
//
// Left out: all contention, even between one rank's own messages.
#pragma once

#include "replay/network/models/pieces.h"
#include "replay/network/network.h"

namespace foretrace {

class AnalyticNetwork final : public Network {
 public:
  AnalyticNetwork(Fabric& fabric, Usage* usage)
      : fabric_(fabric),
        links_(fabric.links()),
        usage_(usage),
        pieces_(fabric),
        needs_routes_(usage != nullptr || fabric.routing().pieces() > 1 ||
                      links_.node_limit().burst > 0) {}

  std::optional<Delivery> start(const Transfer& transfer) override {
    if (needs_routes_) return routed(transfer);
    return deliver_alone(transfer, fabric_.path(transfer.from, transfer.to, transfer.bytes));
  }

  [[nodiscard]] bool has_contention() const override { return false; }
  // Where there are several routes, the start time chooses among them.
  [[nodiscard]] bool has_fixed_times() const override { return !needs_routes_; }

 private:
  [[gnu::noinline]] Delivery routed(const Transfer& transfer) {
    if (pieces_.count(transfer) > 1) return in_pieces(transfer);
    Path path;
    pieces_.each(transfer, [&](std::span<const Hop> route, Bytes bytes) {
      path = send(transfer, route, bytes);
      if (links_.can_burst(route)) path.narrowest = with_full_bucket(route, bytes);
    });
    return deliver_alone(transfer, path);
  }

  Path send(const Transfer& transfer, std::span<const Hop> route, Bytes bytes) {
    if (usage_ != nullptr) usage_->carry_fluid(links_, route, transfer, bytes);
    return links_.path(route, bytes);
  }

  // Returns the effective bandwidth of a message within a node whose token bucket is full.
  [[nodiscard]] Bandwidth with_full_bucket(std::span<const Hop> route, Bytes bytes) const {
    const auto [limit, burst] = links_.node_limit();
    const Bandwidth unlimited = links_.goodput(route.back());
    if (bytes <= burst) return unlimited;
    const double gain = static_cast<double>(bytes) / static_cast<double>(bytes - burst);
    return std::min(unlimited, Bandwidth{limit.bytes_per_ps * gain});
  }

  Delivery in_pieces(const Transfer& transfer) {
    Time latency{};
    double hop_bytes = 0;
    held_.clear();
    pieces_.each(transfer, [&](std::span<const Hop> route, Bytes bytes) {
      const Path path = send(transfer, route, bytes);
      latency = std::max(latency, path.latency);
      hop_bytes += static_cast<double>(bytes) * path.hops;
      pieces_.hold(route, bytes);
      for (const Hop& hop : route) held_.emplace_back(hop, bytes);
    });
    double longest_ps = 0;
    for (const auto& [hop, bytes] : held_) {
      longest_ps = std::max(longest_ps, pieces_.held_ps(hop));
      pieces_.release({&hop, 1}, bytes);
    }
    const Time sent = transfer.start + from_picoseconds(longest_ps);
    return {transfer.message, hop_bytes / static_cast<double>(transfer.bytes), sent,
            checked(sent + latency)};
  }

  Fabric& fabric_;
  const Links& links_;
  Usage* usage_;
  Pieces pieces_;
  bool needs_routes_;
  std::vector<std::pair<Hop, Bytes>> held_;
};

}  // namespace foretrace
