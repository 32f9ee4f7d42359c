// Adds the limits of the nodes to a network model.
//
// A message inside a node (node_copy.h) ends when the receiver's core, which copies one message at
// a time, and every shared part have served it. The parts serve independently of each other, so
// none ever exceeds its bandwidth.
//
// A message between nodes first waits for its turn at the two NICs, each of which handles one
// message per NodeDesign::message_gap. It also waits at the two nodes' I/O systems, each of which
// serves both directions. The model between the nodes then carries it.
#pragma once

#include <memory>

#include "replay/network/models/departures.h"
#include "replay/network/models/node_copy.h"
#include "replay/network/models/shared_parts.h"
#include "replay/network/network.h"
#include "replay/support/interrupt.h"

namespace foretrace {

class WithNodes final : public Network {
 public:
  // If `between` has no contention, every message has the node to itself too.
  WithNodes(Fabric& fabric, Usage* usage, std::unique_ptr<Network> between)
      : fabric_(fabric),
        usage_(usage),
        between_(std::move(between)),
        has_contention_(between_->has_contention()),
        // A token bucket stands for a rate limiter between the ranks, and not for memory.
        copies_(fabric.seats().design().has_inner_costs() &&
                fabric.links().node_limit().burst == 0),
        gap_(has_contention_ ? fabric.seats().design().message_gap : Time{}),
        io_ps_per_byte_(has_contention_ ? fabric.seats().design().io_ps_per_byte : 0),
        parts_(fabric.seats().parts()),
        core_free_(fabric.node_of_rank().size()),
        nic_free_(fabric.links().count()),
        io_free_(fabric.links().count()) {
    between_->expects = [this](std::span<const uint32_t> messages) { expects(messages); };
    between_->delivers_soon = [this](uint32_t message) { delivers_soon(message); };
  }

  std::optional<Delivery> start(const Transfer& transfer) override {
    if (!fabric_.share_node(transfer.from, transfer.to)) {
      // A message that keeps the link busy for longer than the gap is limited by its bytes.
      const Bandwidth link = fabric_.links().cost(fabric_.link_from(transfer.from)).bandwidth;
      if (transfer.bytes / link >= gap_ && io_ps_per_byte_ == 0) return between_->start(transfer);
    } else if (!copies_) {
      return between_->start(transfer);
    } else {
      if (usage_ != nullptr) {
        usage_->carry_fluid(fabric_.links(), fabric_.route(transfer.from, transfer.to), transfer,
                            transfer.bytes);
      }
      if (!has_contention_ || transfer.bytes <= kLine) {
        const NodeCopy copy(fabric_, transfer);
        const Time sent = transfer.start + copy.alone();
        return Delivery{transfer.message, 0, sent, checked(sent + copy.latency)};
      }
    }
    Transfer unordered = transfer;
    // The cores and the NICs serve in order anyway, so Departures need not hold anything back.
    unordered.in_order = false;
    transfers_.announce(unordered, {.in_order = transfer.in_order});
    return std::nullopt;
  }

  [[nodiscard]] bool has_fixed_times() const override {
    return !has_contention_ && between_->has_fixed_times();
  }
  [[nodiscard]] bool has_contention() const override { return has_contention_; }
  // The I/O systems of both nodes hold a message back without any latency between them.
  InWindows* in_windows() override {
    return io_ps_per_byte_ == 0 ? between_->in_windows() : nullptr;
  }
  [[nodiscard]] Time now() const override { return std::max(now_, between_->now()); }

  Instant next_event() override {
    next_own_ = {std::min(transfers_.next(now_), parts_.next()), Instant::kBeforeNodes};
    next_between_ = between_->next_event();
    return std::min(next_own_, next_between_);
  }

  void run(Instant end, std::vector<Delivery>& deliveries) override {
    if (next_between_ < next_own_) return between_->run(std::min(end, next_own_), deliveries);
    now_ = next_own_.time;
    while (parts_.next() == now_) serve(parts_.pop(), deliveries);
    if (transfers_.next(now_) <= now_)
      transfers_.release(fabric_, now_, [&](uint32_t id) { depart(id, deliveries); }, expects);
  }

 private:
  // The latency of shared memory covers a message of one cache line.
  static constexpr Bytes kLine = 64;

  struct Progress {
    bool in_order = false;
    uint32_t demands = 0;
    Time copied{};
    Time latency{};
  };

  void depart(uint32_t id, std::vector<Delivery>& deliveries) {
    poll_();
    auto& [transfer, progress, order] = transfers_[id];
    Transfer ordered = transfer;
    ordered.in_order = progress.in_order;
    if (!fabric_.share_node(transfer.from, transfer.to)) {
      transfers_.forget(id);
      return pass_nics(ordered, deliveries);
    }
    const NodeCopy copy(fabric_, ordered);
    Time& free = core_free_[transfer.to];
    progress.copied = free = checked(std::max(free, now_) + from_picoseconds(copy.core_ps));
    progress.latency = copy.latency;
    progress.demands = copy.demands.size() + 1;
    for (const auto [part, work_ps] : copy.demands) parts_.add(part, id, work_ps, now_);
    serve(id, deliveries);
  }

  // Counts one of a copy's demands as met, and delivers the message after the last.
  void serve(uint32_t id, std::vector<Delivery>& deliveries) {
    auto& [transfer, progress, order] = transfers_[id];
    if (--progress.demands > 0) return;
    const Time sent = std::max(now_, progress.copied);
    deliveries.push_back({transfer.message, 0, sent, checked(sent + progress.latency)});
    transfers_.forget(id);
  }

  void pass_nics(Transfer transfer, std::vector<Delivery>& deliveries) {
    const auto take_turn = [&](int64_t& free, Time duration) {
      const Time turn = std::max(Time{free}, now_);
      free = checked(turn + duration).count();
      transfer.start = std::max(transfer.start, turn);
    };
    take_turn(nic_free_[fabric_.link_from(transfer.from).link], gap_);
    if (InWindows* windows = in_windows()) return windows->start_in_turn(transfer, now_);
    take_turn(nic_free_[fabric_.link_to(transfer.to).link], gap_);
    const Time io = from_picoseconds(static_cast<double>(transfer.bytes) * io_ps_per_byte_);
    for (const Rank rank : {transfer.from, transfer.to})
      take_turn(io_free_[fabric_.node_of_rank()[rank]], io);
    if (const auto delivery = between_->start(transfer)) deliveries.push_back(*delivery);
  }

  Fabric& fabric_;
  Usage* usage_;
  std::unique_ptr<Network> between_;
  bool has_contention_;
  bool copies_;  // whether this model carries the messages inside nodes
  Time gap_;
  double io_ps_per_byte_;
  Departures<Progress> transfers_;
  SharedParts parts_;
  std::vector<Time> core_free_;    // by rank
  ZeroedArray<int64_t> nic_free_;  // by link, in picoseconds
  ZeroedArray<int64_t> io_free_;   // by node, of which there are no more than links
  Time now_{};
  Instant next_own_, next_between_;
  InterruptPoll poll_;
};

}  // namespace foretrace
