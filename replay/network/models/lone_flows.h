// The flows that have all their links to themselves. Most flows of a lightly loaded network do.
// Such a flow runs at its narrowest link's rate, so it needs no solver until another one meets it.
#pragma once

#include <span>

#include "replay/network/models/fair_share.h"
#include "replay/support/event_queue.h"

namespace foretrace {

class LoneFlows {
 public:
  // What is left of a flow that is no longer alone.
  struct Rest {
    uint32_t transfer;
    double share;
  };

  explicit LoneFlows(FairShare& share) : share_(share) {}

  // Returns whether so few are under way that the caches hold what is fetched at their start.
  [[nodiscard]] bool are_few() const { return flows_.size() < 64; }

  // Starts a flow on free links.
  void add(uint32_t transfer, std::span<const LinkId> links, Time now, Time end) {
    const uint32_t id = flows_.take();
    Flow& flow = flows_[id];
    flow.transfer = transfer;
    flow.start = now;
    flow.end = end;
    flow.links.clear();
    for (const LinkId link : links) {
      flow.links.push_back(link);
      share_.reserve(link, id);
    }
    ends_.push(end.count(), {id, transfer});
  }

  // Takes the lone flows off these links, and hands each to `met`.
  void meet(std::span<const LinkId> links, Time now, const auto& met) {
    for (const LinkId link : links) {
      const uint32_t other = share_.reserved_for(link);
      if (other == kNone) continue;
      const Flow& flow = flows_[other];
      const double share = to_seconds(flow.end - now) / to_seconds(flow.end - flow.start);
      remove(other);
      met(Rest{flow.transfer, share});
    }
  }

  [[nodiscard]] Time next() const {
    return ends_.next() == Ends::kEmpty ? kNever : Time{ends_.next()};
  }

  // Ends the flows that are due. `soon` is told of transfers that will end next.
  void end_due(Time now, const auto& soon, const auto& ended) {
    const auto fetch = [&](std::span<const Ends::Event> ends) {
      if (are_few()) return;
      for (const auto& [time, end] : ends) prefetch(&flows_[end.flow]);
      soon(ends);
      for (const auto& [time, end] : ends) {
        for (const LinkId link : flows_[end.flow].links) share_.prefetch_link(link);
      }
    };
    while (next() == now) {
      const auto [id, transfer] = ends_.pop(fetch);
      flows_.give_back(id);
      if (flows_[id].end == kNever) continue;  // it has met another
      remove(id);
      ended(transfer);
    }
  }

 private:
  struct End {
    uint32_t flow, transfer;
  };
  using Ends = EventQueue<End>;
  struct alignas(64) Flow {
    Time start{};
    Time end = kNever;
    uint32_t transfer = kNone;
    SmallVector<LinkId, 6> links;
  };

  void remove(uint32_t id) {
    for (const LinkId link : flows_[id].links) share_.set_free(link);
    flows_[id].end = kNever;
  }

  FairShare& share_;
  Pool<Flow> flows_;
  Ends ends_;
};

}  // namespace foretrace
