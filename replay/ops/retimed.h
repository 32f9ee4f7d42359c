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
      const std::vector<Time>& own = retiming.intervals.at(thread);
      if (own.empty()) continue;
      places_[thread] = {own.data(), own.data() + own.size()};
      if (retiming.loads.empty() || retiming.loads.at(thread).empty()) continue;
      if (retiming.loads[thread].size() < own.size()) refuse();
      places_[thread].load = retiming.loads[thread].data();
    }
  }
  Retimed(std::unique_ptr<OpReader> measured, const Retiming& retiming)
      : Retimed(*measured, retiming) {
    owned_ = std::move(measured);
  }

  bool next(uint32_t thread, Op& op) override {
    if (!inner_.next(thread, op)) return false;
    retime(thread, op);
    return true;
  }

  // Changes the operation that was last read from the inner reader.
  [[gnu::always_inline]] void retime(uint32_t thread, Op& op) {
    auto& [interval, end, load] = places_[thread];
    if (!op.starts_call || interval == nullptr) return;
    if (interval == end) [[unlikely]]
      refuse();
    if (load != nullptr) op.compute.load = *load++;
    op.compute.time = *interval++ + op.compute.accelerated;
    prefetch(interval + std::min(kAhead, end - interval));
  }

 private:
  static constexpr ptrdiff_t kAhead = 16;

  struct Place {
    const Time* interval = nullptr;
    const Time* end = nullptr;
    const Load* load = nullptr;
  };

  [[noreturn, gnu::noinline]] static void refuse() {
    throw std::out_of_range("the compute intervals are not those of this job");
  }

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
