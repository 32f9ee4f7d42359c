// Combines two network models: one for messages within a node, and one for messages between nodes.
#pragma once

#include <algorithm>

#include "replay/network/network.h"

namespace foretrace {

template <class Inside, class Between>
class TwoLevelNetwork final : public Network {
 public:
  TwoLevelNetwork(Fabric& fabric, Usage* usage)
      : fabric_(fabric), inside_(fabric, usage), between_(fabric, usage) {}

  std::optional<Delivery> start(const Transfer& transfer) override {
    return fabric_.share_node(transfer.from, transfer.to) ? inside_.start(transfer)
                                                          : between_.start(transfer);
  }
  [[nodiscard]] bool has_contention() const override { return between_.has_contention(); }
  InWindows* in_windows() override { return between_.in_windows(); }
  [[nodiscard]] Time now() const override { return std::max(inside_.now(), between_.now()); }
  Instant next_event() override {
    next_inside_ = inside_.next_event();
    next_between_ = between_.next_event();
    return std::min(next_inside_, next_between_);
  }
  void run(Instant end, std::vector<Delivery>& deliveries) override {
    next_inside_ < next_between_ ? inside_.run(std::min(end, next_between_), deliveries)
                                 : between_.run(std::min(end, next_inside_), deliveries);
  }

 private:
  Fabric& fabric_;
  Inside inside_;
  Between between_;
  Instant next_inside_, next_between_;
};

}  // namespace foretrace
