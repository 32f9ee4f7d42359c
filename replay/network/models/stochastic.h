// The packet model for links that lose packets. It simulates a link protocol packet by packet, with
// random losses and actual coding coefficients.
//
// Each link sends the packets of all messages in the order in which they reach it. A sender sends
// one packet per slot (circuit.h), or more slowly if its host link is busy. Timeouts are ideal: the
// sender gives up on a lost packet at the time when its acknowledgement would have arrived without
// further queueing. Packets in flight go before messages that start at the same time; PacketNetwork
// uses the opposite order.
//
// Left out: finite buffers, and queueing for signing and coding.
#pragma once

#include <algorithm>

#include "replay/network/models/departures.h"
#include "replay/network/models/pieces.h"
#include "replay/network/network.h"
#include "replay/support/event_queue.h"
#include "replay/support/interrupt.h"

namespace foretrace::lossy {

class StochasticNetwork final : public Network, private Backlog {
 public:
  StochasticNetwork(Fabric& fabric, Usage* usage)
      : fabric_(fabric),
        links_(fabric.links()),
        format_(links_.packets()),
        usage_(usage),
        free_at_(links_.count()),
        messages_from_(fabric.node_of_rank().size()) {}

  std::optional<Delivery> start(const Transfer& transfer) override {
    format_.check_packets(transfer.bytes);
    transfers_.announce(transfer);
    return std::nullopt;
  }

  [[nodiscard]] Time now() const override { return now_; }
  Instant next_event() override {
    const Time packet = events_.next() == Events::kEmpty ? kNever : Time{events_.next()};
    return std::min(Instant{packet, Instant::kBeforeNodes},
                    Instant{transfers_.next(now_), Instant::kAfterNodes});
  }

  void run(Instant /*end*/, std::vector<Delivery>& deliveries) override {
    const Instant next = next_event();
    now_ = std::max(now_, next.time);
    if (next.turn == Instant::kBeforeNodes) {
      take(events_.pop());
    } else {
      transfers_.release(fabric_, now_, [&](uint32_t id) { depart(id); }, expects);
    }
    poll_(format_.batch);
    deliveries.swap(delivered_);
  }

 private:
  struct Progress {
    Circuit circuit;
    std::unique_ptr<Batch> batch;
    uint32_t batch_packets = 0;
    uint64_t later_packets = 0;  // packets in the batches after the current batch
    // The packets of the current round that are still to be sent, and still to be acknowledged or
    // given up.
    uint32_t to_send = 0;
    uint32_t unanswered = 0;
    Time left = kNever;
    bool has_arrived = false;
    uint64_t seed = 0;
    uint64_t draws = 0;

    uint64_t random() { return mix(seed, draws++); }
  };

  enum class Step : uint8_t { kEndSlot, kCross, kReceive, kCrossBack, kHear, kGiveUp };
  struct Event {
    uint32_t transfer;
    Step step;
    uint32_t hop = 0;
    uint64_t content = 0;
  };
  using Events = EventQueue<Event>;

  [[nodiscard]] double picoseconds(std::span<const Hop> hops) override {
    Time sum{};
    for (const Hop& hop : hops) sum += std::max(free_at_[hop.link] - now_, Time{});
    return static_cast<double>(sum.count());
  }

  [[nodiscard]] Pace pace(const Progress& progress) const {
    return {format_, progress.circuit, progress.batch_packets};
  }
  void at(Time time, const Event& event) { events_.push(checked(time).count(), event); }

  void depart(uint32_t id) {
    auto& [transfer, progress, order] = transfers_[id];
    progress.circuit =
        fabric_.circuit(transfer.from, transfer.to,
                        fabric_.route(transfer.from, transfer.to, first_packet(transfer), this));
    progress.later_packets = format_.packets_of(transfer.bytes);
    progress.seed =
        mix(~fabric_.seed(), uint64_t{transfer.from} << 32 | messages_from_[transfer.from]++);
    if (usage_ != nullptr)
      usage_->carry_packets(progress.circuit, transfer, progress.later_packets);
    begin_round(id);
  }

  void begin_round(uint32_t id) {
    Progress& progress = transfers_[id].progress;
    progress.to_send = progress.batch ? progress.batch->burst() : 0;
    if (progress.to_send == 0) {
      if (progress.later_packets == 0) return transfers_.forget(id);
      progress.batch_packets = std::min<uint64_t>(progress.later_packets, format_.batch);
      progress.later_packets -= progress.batch_packets;
      progress.batch = format_.protocol->open(progress.batch_packets, progress.circuit.odds);
      progress.to_send = progress.batch->burst();
    }
    progress.unanswered = progress.to_send;
    send(id);
  }

  void take(const Event& event) {
    if (event.step == Step::kEndSlot) return end_slot(event.transfer);
    if (event.step == Step::kCross || event.step == Step::kCrossBack) return cross(event);
    if (event.step == Step::kReceive) return receive(event);
    Progress& progress = transfers_[event.transfer].progress;
    if (event.step == Step::kHear) progress.batch->hear(event.content);
    if (--progress.unanswered == 0) begin_round(event.transfer);
  }

  void send(uint32_t id) {
    Progress& progress = transfers_[id].progress;
    --progress.to_send;
    if (usage_ != nullptr) usage_->send_packet();
    at(now_ + pace(progress).handling,
       {id, Step::kCross, 0, progress.batch->send(progress.random())});
  }

  // Sends the round's next packet, if there is one. A packet's slot ends before its acknowledgement
  // can arrive, so this always runs before the round ends.
  void end_slot(uint32_t id) {
    auto& [transfer, progress, order] = transfers_[id];
    if (progress.to_send > 0) return send(id);
    if (progress.later_packets > 0 || progress.left != kNever) return;
    progress.left = now_;
    if (!progress.has_arrived) delivered_.push_back({transfer.message, 0, now_, kNever});
    transfers_.has_left(id);
  }

  void cross(Event event) {
    Progress& progress = transfers_[event.transfer].progress;
    const bool is_back = event.step == Step::kCrossBack;
    const std::span<const Hop> hops = is_back ? progress.circuit.back : progress.circuit.out;
    const Hop& hop = hops[event.hop++];
    const LinkCost& cost = links_.cost(hop);
    const Bytes bytes = format_.framed(is_back);
    const Time sending = bytes / cost.bandwidth;
    const Time sent = free_at_[hop.link] = checked(std::max(now_, free_at_[hop.link]) + sending);
    if (usage_ != nullptr) usage_->send(links_, hop, bytes, sending, sent);
    const Pace own = pace(progress);
    if (!is_back && event.hop == 1) {
      at(std::max(now_ + own.slot, sent) - own.handling, {event.transfer, Step::kEndSlot});
    }
    const Time across = sent + cost.latency;
    if (to_share(progress.random()) >= cost.delivers(is_back)) {
      const Time rest = Flight(links_, hops.subspan(event.hop), is_back).time;
      const Time answer = is_back ? format_.signing : own.handling + own.round_trip - own.one_way;
      return at(across + rest + answer, {event.transfer, Step::kGiveUp});
    }
    if (event.hop < hops.size()) return at(across, event);
    event.step = is_back ? Step::kHear : Step::kReceive;
    at(across + (is_back ? format_.signing : own.handling), event);
  }

  void receive(const Event& event) {
    auto& [transfer, progress, order] = transfers_[event.transfer];
    at(now_ + format_.signing,
       {event.transfer, Step::kCrossBack, 0, progress.batch->receive(event.content)});
    if (progress.later_packets > 0 || !progress.batch->is_received()) return;
    if (std::exchange(progress.has_arrived, true)) return;
    delivered_.push_back({transfer.message, static_cast<double>(progress.circuit.hops()),
                          std::min(progress.left, now_), now_});
  }

  Fabric& fabric_;
  const Links& links_;
  const PacketFormat format_;
  Usage* usage_;
  Departures<Progress> transfers_;
  Events events_;
  ZeroedArray<Time> free_at_;
  ZeroedArray<uint32_t> messages_from_;
  std::vector<Delivery> delivered_;
  Time now_{};
  InterruptPoll poll_;
};

}  // namespace foretrace::lossy
