// The analytic and flow models for links that lose packets. A message between nodes takes the mean
// time, and sends the mean number of packets, that its link protocol needs (network/means.h).
//
// Left out: the variance of a message's time. A rank that waits for several messages waits for the
// slowest, so for such ranks these models predict less time than the packet model does on average.
#pragma once

#include "replay/network/models/flow.h"

namespace foretrace::lossy {

class MeanAnalytic final : public Network {
 public:
  MeanAnalytic(Fabric& fabric, Usage* usage) : fabric_(fabric), usage_(usage), pieces_(fabric) {}

  std::optional<Delivery> start(const Transfer& transfer) override {
    const Circuit& circuit = pieces_.circuit(transfer);
    const MeanTransfer mean = fabric_.mean(circuit, transfer.bytes);
    if (usage_ != nullptr) usage_->carry_mean(fabric_.links(), circuit, transfer, mean);
    return Delivery{transfer.message, static_cast<double>(circuit.hops()),
                    transfer.start + mean.sending, checked(transfer.start + mean.arriving)};
  }
  [[nodiscard]] bool has_contention() const override { return false; }

 private:
  Fabric& fabric_;
  Usage* usage_;
  Pieces pieces_;
};

// The flow model under a link protocol. A message's flow carries the mean number of bytes that the
// protocol puts on the links, and is never faster than the protocol is without contention.
class MeanFlow final : public FlowNetwork {
 public:
  using FlowNetwork::FlowNetwork;

  // Under a link protocol, even an empty message between nodes sends one full packet.
  std::optional<Delivery> start(const Transfer& transfer) override {
    if (fabric_.share_node(transfer.from, transfer.to)) return FlowNetwork::start(transfer);
    transfers_.announce(transfer);
    return std::nullopt;
  }

 private:
  // Losses leave fewer packets on the later links of a route, so the flow's size is the mean over
  // its links, weighted by each link's time per byte.
  void add_flows(uint32_t id) override {
    auto& [transfer, progress, order] = transfers_[id];
    if (fabric_.share_node(transfer.from, transfer.to)) return FlowNetwork::add_flows(id);
    const Links& links = fabric_.links();
    const Circuit& circuit = pieces_.circuit(transfer);
    const MeanTransfer mean = fabric_.mean(circuit, transfer.bytes);
    if (usage_ != nullptr) usage_->carry_mean(links, circuit, transfer, mean);
    double busy_ps = 0, ps_per_byte = 0;
    Bandwidth narrowest;
    each_load(links, circuit, mean.sent, [&](const Hop& hop, double bytes, bool is_back) {
      if (is_back) return;
      const Bandwidth own = links.goodput(hop);
      busy_ps += bytes / own.bytes_per_ps;
      ps_per_byte += 1 / own.bytes_per_ps;
      narrowest.bytes_per_ps = std::min(narrowest.bytes_per_ps, own.bytes_per_ps);
    });
    const double framed = narrowest.is_limited() ? busy_ps / ps_per_byte : 1;
    if (framed >= 0x1p62) fail("a message with its headers exceeds the limit of 2^62 bytes");
    Bytes bytes = std::llround(framed);
    const Time sending = std::clamp(bytes / narrowest, mean.sending, mean.arriving);
    progress.latency = mean.arriving - sending;
    progress.hop_bytes = static_cast<double>(std::max<Bytes>(transfer.bytes, 1)) * circuit.hops();
    if (sending == Time{}) return;
    const auto picoseconds = static_cast<double>(sending.count());
    // Redundant packets that are sent after the message is complete must not delay its arrival.
    if (bytes / narrowest > sending)
      bytes = std::max<Bytes>(static_cast<Bytes>(picoseconds * narrowest.bytes_per_ps), 1);
    add_flow(id, circuit.out, bytes, {static_cast<double>(bytes) / picoseconds});
  }
};

}  // namespace foretrace::lossy
