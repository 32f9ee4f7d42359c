// arrival = start + the latencies on the path + bytes / the narrowest bandwidth
//
// Left out: all contention, also between a rank's own messages.
#pragma once

#include "replay/network/network.h"

namespace foretrace {

class AnalyticNetwork final : public Network {
 public:
  explicit AnalyticNetwork(Fabric& fabric) : fabric_(fabric) {}

  std::optional<Delivery> start(const Transfer& transfer) override {
    return deliver_alone(transfer, fabric_.path(transfer.from, transfer.to));
  }
  void advance(Time /*limit*/, std::vector<Delivery>& /*deliveries*/) override {}

 private:
  Fabric& fabric_;
};

}  // namespace foretrace
