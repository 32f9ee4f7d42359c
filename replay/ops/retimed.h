// Replaces a job's compute intervals.
#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <vector>

#include "replay/ops/op_reader.h"
#include "replay/ops/retiming.h"

namespace foretrace {

class Retimed final : public OpTransform {
 public:
  Retimed(OpReader& measured, const Retiming& retiming)
      : OpTransform(measured), places_(measured.threads().size()) {
    for (size_t thread = 0; thread < places_.size(); ++thread) {
      places_[thread].intervals = retiming.intervals.at(thread);
      if (!retiming.loads.empty()) places_[thread].loads = retiming.loads.at(thread);
    }
  }
  Retimed(std::unique_ptr<OpReader> measured, const Retiming& retiming)
      : Retimed(*measured, retiming) {
    owned_ = std::move(measured);
  }

  bool next(uint32_t thread, Op& op) override {
    if (!inner_.next(thread, op)) return false;
    auto& [intervals, loads, call] = places_[thread];
    if (!op.starts_call || intervals.empty()) return true;
    if (call >= intervals.size() || (!loads.empty() && call >= loads.size()))
      throw std::out_of_range("the compute intervals are not those of this job");
    if (!loads.empty()) op.compute.load = loads[call];
    op.compute.time = intervals[call++] + op.compute.accelerated;
    prefetch(&intervals[std::min(call + kAhead, intervals.size() - 1)]);
    return true;
  }

 private:
  static constexpr size_t kAhead = 16;

  struct Place {
    std::span<const Time> intervals;
    std::span<const Load> loads;
    size_t call = 0;
  };

  std::vector<Place> places_;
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
