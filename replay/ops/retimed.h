// Replaces a job's compute intervals.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "replay/ops/op_reader.h"
#include "replay/ops/retiming.h"

namespace foretrace {

class Retimed final : public OpTransform {
 public:
  Retimed(OpReader& measured, const Retiming& retiming)
      : OpTransform(measured), retiming_(retiming), calls_(measured.threads().size()) {}
  Retimed(std::unique_ptr<OpReader> measured, const Retiming& retiming)
      : Retimed(*measured, retiming) {
    owned_ = std::move(measured);
  }

  bool next(uint32_t thread, Op& op) override {
    if (!inner_.next(thread, op)) return false;
    if (op.starts_call && !retiming_.intervals.at(thread).empty()) {
      if (!retiming_.loads.empty() && !retiming_.loads.at(thread).empty())
        op.compute.load = retiming_.loads[thread].at(calls_[thread]);
      op.compute.time = retiming_.intervals[thread].at(calls_[thread]++) + op.compute.accelerated;
    }
    return true;
  }

 private:
  const Retiming& retiming_;
  std::vector<size_t> calls_;
  std::unique_ptr<OpReader> owned_;
};

// A job's operations together with other compute intervals.
class RetimedOps final : public Ops {
 public:
  RetimedOps(const Ops& ops, const Retiming& retiming) : ops_(ops), retiming_(retiming) {}

  [[nodiscard]] const std::vector<CallName>& calls() const override { return ops_.calls(); }
  [[nodiscard]] std::unique_ptr<OpReader> read() const override {
    return std::make_unique<Retimed>(ops_.read(), retiming_);
  }

 private:
  const Ops& ops_;
  const Retiming& retiming_;
};

}  // namespace foretrace
