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
  flows_[id] = {transfer, path};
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
  const auto [entry, is_new] =
      bundle_of_path_.try_emplace(fabric_.path_id(transfer.from, transfer.to));
  if (is_new) entry->second = bundles_.take();
  const uint32_t bundle_id = entry->second;
  Bundle& bundle = bundles_[bundle_id];
  if (is_new) {
    bundle.path_id = entry->first;
    bundle.moved = bundle.bytes_per_ps = 0;
    share_.add(bundle_id);
    fabric_.walk(transfer.from, transfer.to, [&](LinkId link, Bandwidth bandwidth) {
      if (bandwidth.is_limited()) share_.cross(bundle_id, link, bandwidth);
    });
  } else {
    share_.set_weight(bundle_id, static_cast<uint32_t>(bundle.ends.size() + 1));
  }
  bundle.catch_up(now_);
  bundle.ends.emplace_back(bundle.moved + static_cast<double>(transfer.bytes), id);
  std::ranges::push_heap(bundle.ends, std::greater{});
}

void FlowNetwork::finish_first(uint32_t bundle_id, std::vector<Delivery>& deliveries) {
  Bundle& bundle = bundles_[bundle_id];
  std::ranges::pop_heap(bundle.ends, std::greater{});
  const auto [end, id] = bundle.ends.back();
  bundle.ends.pop_back();
  if (bundle.ends.empty()) {
    share_.remove(bundle_id);
    bundle_of_path_.erase(bundle.path_id);
    bundles_.give_back(bundle_id);
  } else {
    share_.set_weight(bundle_id, static_cast<uint32_t>(bundle.ends.size()));
    if (bundle.ends.front().first == end) finishes_.set(bundle_id, now_);
  }
  finish(id, deliveries);
}

void FlowNetwork::finish(uint32_t id, std::vector<Delivery>& deliveries) {
  const Flow& flow = flows_[id];
  deliveries.push_back(
      {flow.transfer.message, flow.path.hops, now_, checked(now_ + flow.path.latency)});
  if (flow.next_in_order != kNone) {
    unblocked_.push_back(flow.next_in_order);
  } else if (flow.transfer.in_order) {
    last_in_order_.erase(ranks_of(flow.transfer));
  }
  flows_.give_back(id);
}

void FlowNetwork::reshare() {
  const auto changed = share_.solve();
  poll_(1 + changed.size());
  for (const uint32_t id : changed) {
    Bundle& bundle = bundles_[id];
    bundle.catch_up(now_);
    bundle.bytes_per_ps = share_.rate(id).bytes_per_ps;
    const double bytes_left = std::max(bundle.ends.front().first - bundle.moved, 0.0);
    finishes_.set(id, now_ + from_picoseconds(bytes_left / bundle.bytes_per_ps));
  }
}

void FlowNetwork::advance(Time limit, std::vector<Delivery>& deliveries) {
  while (deliveries.empty()) {
    // All changes of one instant are shared out together, those that deliveries set off included.
    for (const uint32_t id : unblocked_) activate(id);
    unblocked_.clear();
    for (; !starts_.empty() && starts_.top().time <= now_; starts_.pop()) admit(starts_.top().flow);
    reshare();
    const Time next = std::min(starts_.empty() ? kNever : starts_.top().time, finishes_.next());
    if (next == kNever || next > limit) return;
    now_ = next;
    while (finishes_.next() == now_) finish_first(finishes_.pop(), deliveries);
  }
}

}  // namespace foretrace
