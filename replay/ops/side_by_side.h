// Combines several jobs into one run. Each job keeps separate ranks, communicators and calls, and
// its ranks and calls are numbered after those of the previous job.
#pragma once

#include <vector>

#include "replay/ops/op_reader.h"
#include "replay/ops/retiming.h"

namespace foretrace {

class SideBySide final : public Ops {
 public:
  // Adds a job, which must outlive this object. An idle job performs no operations but keeps its
  // ranks, so that the other jobs keep their rank numbers and thus their routes.
  void add(const Ops& job, bool is_idle) {
    jobs_.push_back({&job, static_cast<uint32_t>(calls_.size()), is_idle});
    calls_.insert(calls_.end(), job.calls().begin(), job.calls().end());
    has_choices_ |= job.has_choices() && !is_idle;
    if (!is_idle) largest_send_ = std::max(largest_send_, job.largest_send());
  }

  [[nodiscard]] const std::vector<CallName>& calls() const override { return calls_; }
  [[nodiscard]] bool has_choices() const override { return has_choices_; }
  [[nodiscard]] Bytes largest_send() const override { return largest_send_; }
  [[nodiscard]] std::unique_ptr<OpReader> read() const override;
  // Concatenates the jobs' retimings. A job whose retiming is null keeps its own intervals.
  [[nodiscard]] Retiming joined(const std::vector<const Retiming*>& retimings) const;

 private:
  class Reader;
  struct Job {
    const Ops* ops;
    uint32_t first_call;
    bool is_idle;
  };

  std::vector<Job> jobs_;
  std::vector<CallName> calls_;
  bool has_choices_ = false;
  Bytes largest_send_ = 0;
};

}  // namespace foretrace
