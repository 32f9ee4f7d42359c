#include "replay/network/flow.h"

#include <algorithm>

namespace foretrace {
namespace {

uint64_t ranks_of(const Transfer& transfer) { return uint64_t{transfer.from} << 32 | transfer.to; }

}  // namespace

std::optional<Delivery> FlowNetwork::start(const Transfer& transfer) {
  const Path path = fabric_.path(transfer.from, transfer.to);
  if (transfer.bytes == 0 || !path.narrowest.is_limited()) return deliver_alone(transfer, path);
  const uint32_t id = flows_.take();
  flows_[id] = {transfer, path, static_cast<double>(transfer.bytes)};
  starts_.push({transfer.start, announced_++, id});
  return std::nullopt;
}

void FlowNetwork::admit(uint32_t id) {
  const Transfer& transfer = flows_[id].transfer;
  if (transfer.in_order) {
    const auto [last, is_first] = last_in_order_.try_emplace(ranks_of(transfer), id);
    if (!is_first) {
      flows_[std::exchange(last->second, id)].next_in_order = id;
      return;
    }
  }
  activate(id);
}

void FlowNetwork::activate(uint32_t id) {
  const Transfer& transfer = flows_[id].transfer;
  share_.add(id);
  fabric_.walk(transfer.from, transfer.to, [&](LinkId link, Bandwidth bandwidth) {
    if (bandwidth.is_limited()) share_.cross(id, link, bandwidth);
  });
}

void FlowNetwork::finish(uint32_t id, std::vector<Delivery>& deliveries) {
  const Flow& flow = flows_[id];
  deliveries.push_back(
      {flow.transfer.message, flow.path.hops, now_, checked(now_ + flow.path.latency)});
  share_.remove(id);
  if (flow.next_in_order != kNone) {
    activate(flow.next_in_order);
  } else if (flow.transfer.in_order) {
    last_in_order_.erase(ranks_of(flow.transfer));
  }
  flows_.give_back(id);
}

void FlowNetwork::reshare() {
  const auto changed = share_.solve();
  poll_(1 + changed.size());
  for (const uint32_t id : changed) {
    Flow& flow = flows_[id];
    const double rate = share_.rate(id).bytes_per_ps;
    if (rate == flow.bytes_per_ps) continue;
    const double moved = flow.bytes_per_ps * static_cast<double>((now_ - flow.updated).count());
    flow.bytes_left = std::max(flow.bytes_left - moved, 0.0);
    flow.bytes_per_ps = rate;
    flow.updated = now_;
    finishes_.set(id, now_ + from_picoseconds(flow.bytes_left / rate));
  }
}

void FlowNetwork::advance(Time limit, std::vector<Delivery>& deliveries) {
  while (deliveries.empty()) {
    // All changes of one instant are shared out together, those that deliveries set off included.
    for (; !starts_.empty() && starts_.top().time <= now_; starts_.pop()) admit(starts_.top().flow);
    reshare();
    const Time next = std::min(starts_.empty() ? kNever : starts_.top().time, finishes_.next());
    if (next == kNever || next > limit) return;
    now_ = next;
    while (finishes_.next() == now_) finish(finishes_.pop(), deliveries);
  }
}

}  // namespace foretrace
