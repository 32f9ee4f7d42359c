#include "replay/ops/side_by_side.h"

#include <unordered_map>

namespace foretrace {

// Communicator c of job j gets the number c * jobs + j in the combined run.
class SideBySide::Reader final : public OpReader {
 public:
  explicit Reader(const SideBySide& all) : all_(all) {
    for (const Job& job : all.jobs_) {
      const Part& part = parts_.emplace_back(job.ops->read(), ranks_, threads_.size());
      for (const Thread& thread : part.reader->threads()) {
        threads_.push_back(
            {ranks_ + thread.rank, thread.number, job.is_idle ? Time{} : thread.start});
        job_of_thread_.push_back(parts_.size() - 1);
      }
      ranks_ += part.reader->ranks();
    }
  }

  [[nodiscard]] Rank ranks() const override { return ranks_; }
  [[nodiscard]] std::span<const Thread> threads() const override { return threads_; }
  [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const override {
    const Part& part = parts_[communicator % parts_.size()];
    const std::span<const Rank> own = part.reader->members(communicator / parts_.size());
    if (own.empty()) return own;
    std::vector<Rank>& moved = members_[own.data()];
    for (const Rank rank : own.subspan(moved.size())) moved.push_back(part.first_rank + rank);
    return moved;
  }
  [[nodiscard]] uint32_t first_side(uint32_t communicator) const override {
    return parts_[communicator % parts_.size()].reader->first_side(communicator / parts_.size());
  }
  [[nodiscard]] const CallName& call(uint32_t call) const override { return all_.calls_[call]; }

  bool next(uint32_t thread, Op& op) override {
    const uint32_t job = job_of_thread_[thread];
    Part& part = parts_[job];
    if (all_.jobs_[job].is_idle || !part.reader->next(thread - part.first_thread, part.op))
      return false;
    op = part.op;
    op.call += all_.jobs_[job].first_call;
    const auto renumber = [&](uint32_t& communicator) {
      communicator = communicator * parts_.size() + job;
    };
    if (auto* message = op.as<MessageOp>()) {
      renumber(message->communicator);
      message->peer += part.first_rank;
    } else if (auto* collective = op.as<CollectiveOp>()) {
      renumber(collective->communicator);
    } else if (auto* access = op.as<AccessOp>()) {
      access->target += part.first_rank;
    } else if (auto* lock = op.as<LockOp>()) {
      renumber(lock->window);
      lock->target += part.first_rank;
    } else if (auto* buffer = op.as<BufferOp>();
               buffer != nullptr && buffer->communicator != kWholeProcess) {
      renumber(buffer->communicator);
    }
    return true;
  }

  [[nodiscard]] Position position(uint32_t thread) const override {
    const uint32_t job = job_of_thread_[thread];
    return parts_[job].reader->position(thread - parts_[job].first_thread);
  }

 private:
  struct Part {
    std::unique_ptr<OpReader> reader;
    Rank first_rank;
    size_t first_thread;
    Op op = {};
  };

  const SideBySide& all_;
  std::vector<Part> parts_;
  std::vector<Thread> threads_;
  std::vector<uint32_t> job_of_thread_;
  Rank ranks_ = 0;
  mutable std::unordered_map<const Rank*, std::vector<Rank>> members_;
};

Retiming SideBySide::joined(const std::vector<const Retiming*>& retimings) const {
  Retiming all;
  for (size_t job = 0; job < jobs_.size(); ++job) {
    const size_t end = all.intervals.size() + jobs_[job].ops->read()->threads().size();
    if (const Retiming* own = retimings.at(job)) {
      all.intervals.insert(all.intervals.end(), own->intervals.begin(), own->intervals.end());
      all.loads.insert(all.loads.end(), own->loads.begin(), own->loads.end());
    }
    all.intervals.resize(end);
    all.loads.resize(end);
  }
  return all;
}

std::unique_ptr<OpReader> SideBySide::read() const { return std::make_unique<Reader>(*this); }

}  // namespace foretrace
