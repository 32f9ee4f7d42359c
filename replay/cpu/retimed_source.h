// A source whose compute intervals are replaced.
#pragma once

#include <cstddef>
#include <vector>

#include "replay/core/source.h"
#include "replay/cpu/retime.h"

namespace foretrace {

class RetimedSource final : public Source {
 public:
  RetimedSource(Source& measured, const Retiming& retiming)
      : measured_(measured), retiming_(retiming), calls_(measured.streams().size()) {}

  [[nodiscard]] Rank ranks() const override { return measured_.ranks(); }
  [[nodiscard]] std::span<const Stream> streams() const override { return measured_.streams(); }
  [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const override {
    return measured_.members(communicator);
  }
  [[nodiscard]] uint32_t first_side(uint32_t communicator) const override {
    return measured_.first_side(communicator);
  }
  [[nodiscard]] const CallName& call(uint32_t call) const override { return measured_.call(call); }

  bool next(uint32_t stream, Op& op) override {
    if (!measured_.next(stream, op)) return false;
    if (op.starts_call) {
      op.compute = retiming_.intervals.at(stream).at(calls_[stream]++) + op.accelerated;
    }
    return true;
  }

 private:
  Source& measured_;
  const Retiming& retiming_;
  std::vector<size_t> calls_;
};

}  // namespace foretrace
