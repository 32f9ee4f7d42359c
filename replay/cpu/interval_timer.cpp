#include "replay/cpu/interval_timer.h"

#include "replay/support/workers.h"

namespace foretrace {

IntervalTimer::IntervalTimer(const std::string& model, const ComputeHost& host)
    : host_(host),
      model_(registered<ComputeModelKind>(model, "compute model").make(host)),
      barriers_(host.lines->program()),
      block_seconds_(host.lines->program().blocks().size()) {
  const Program& program = host.lines->program();
  for (const Program::Block& block : program.blocks()) {
    uint32_t nest = block.loop;
    while (nest != hooks::kNoLoop && program.loops()[nest].parent != hooks::kNoLoop) {
      nest = program.loops()[nest].parent;
    }
    nests_.push_back(nest);
  }
}

// The number of threads that work in an interval varies, and each number would need a model of its
// own. So it is rounded up to a power of two, or to all of the rank's threads.
uint64_t IntervalTimer::busy_cores(Rank rank, const Interval& interval) const {
  const size_t threads = std::min(std::bit_ceil(interval.threads.size()),
                                  profile().index().ranks.at(rank).threads.size());
  return host_.processor.busy_cores(host_.ranks_on_node.at(rank) * threads);
}

// Finds the block costs for the next ranks, on all of the host's cores.
void IntervalTimer::model_ranks(Rank first) {
  constexpr size_t kMostThreads = 64;
  Costs earlier = std::exchange(costs_, {});
  std::map<ThreadId, std::vector<Costs::iterator>> missing;
  Rank end = first;
  const auto need = [&](uint32_t thread, uint64_t busy) {
    const std::pair key(profile().like(end, thread), busy);
    if (costs_.contains(key)) return;
    costs_.insert(earlier.extract(key));
    if (const auto [entry, is_new] = costs_.try_emplace(key); is_new) {
      missing[key.first].push_back(entry);
    }
  };
  for (; end < profile().index().ranks.size() && missing.size() < kMostThreads; ++end) {
    if (profile().index().ranks[end].threads.size() == 1) {
      need(0, busy_cores(end, {}));
      continue;
    }
    profile().each_interval(end, [&](const Interval& interval) {
      for (const Work& work : interval.threads) need(work.thread, busy_cores(end, interval));
    });
  }
  modelled_end_ = end;
  in_parallel(missing.size(), [&](size_t nth) {
    const auto& [thread, entries] = *std::next(missing.begin(), static_cast<ptrdiff_t>(nth));
    for (const Costs::iterator entry : entries) {
      entry->second = model_->block_costs(thread.rank, thread.number, entry->first.second);
    }
  });
}

// Returns the time of a team, or 0 if most of the other threads' work is in nests that the first
// thread does not run.
double IntervalTimer::team_seconds(const std::vector<std::map<uint32_t, double>>& by_nest) {
  std::map<uint32_t, double> slowest = by_nest.front();
  double shared_s = 0;
  double own_s = 0;
  for (const std::map<uint32_t, double>& thread : std::span(by_nest).subspan(1)) {
    for (const auto& [nest, seconds] : thread) {
      slowest[nest] = std::max(slowest[nest], seconds);
      (nest != hooks::kNoLoop && by_nest.front().contains(nest) ? shared_s : own_s) += seconds;
    }
  }
  double sum = 0;
  for (const auto& [nest, seconds] : slowest) sum += seconds;
  return shared_s > own_s ? sum : 0;
}

const IntervalTimer::TimedRank& IntervalTimer::of(Rank rank) {
  if (rank - first_timed_ < timed_.size()) return timed_[rank - first_timed_];
  if (rank >= modelled_end_) model_ranks(rank);
  first_timed_ = rank;
  timed_.assign(std::min<size_t>(usable_cores(), modelled_end_ - rank), {});
  in_parallel(timed_.size(), [&](size_t nth) { timed_[nth] = time_rank(rank + nth); });
  for (const TimedRank& each : timed_) {
    most_busy_cores_ = std::max(most_busy_cores_, each.most_busy_cores);
    std::ranges::transform(block_seconds_, each.block_seconds, block_seconds_.begin(), std::plus());
  }
  return timed_.at(0);
}

IntervalTimer::TimedRank IntervalTimer::time_rank(Rank rank) const {
  TimedRank found;
  found.block_seconds.resize(block_seconds_.size());
  InterruptPoll poll;
  profile().each_interval(rank, [&](const Interval& each) {
    for (const Work& work : each.threads) {
      poll(work.records.size());
      found.ran_traced_code = true;
      found.is_binary = profile().program().blocks()[work.records.front().key >> 1].is_machine_code;
    }
    found.intervals.push_back({each.caller, each.after, each.before, each.program_ns,
                               each.recorder_ns, seconds(rank, each, found)});
  });
  return found;
}

IntervalTimer::Seconds IntervalTimer::seconds(Rank rank, const Interval& interval,
                                              TimedRank& totals) const {
  const uint64_t busy = busy_cores(rank, interval);
  totals.most_busy_cores = std::max(totals.most_busy_cores, busy);
  Seconds found;
  const bool has_threads = interval.threads.size() > 1;
  std::vector<std::map<uint32_t, double>> by_nest;
  for (const Work& work : interval.threads) {
    const std::vector<double>& costs = costs_.at({profile().like(rank, work.thread), busy});
    double sum = model_->added_seconds(work);
    if (has_threads) by_nest.push_back({{hooks::kNoLoop, sum}});
    for (const Count& record : work.records) {
      const double seconds = static_cast<double>(record.count) * costs[record.key >> 1];
      totals.block_seconds[record.key >> 1] += seconds;
      sum += seconds;
      if (has_threads) by_nest.back()[nests_[record.key >> 1]] += seconds;
    }
    found = {std::max(found.slowest, sum), found.all + sum};
  }
  if (!has_threads) return found;
  const double waits_s = barriers_.count(interval) * model_->barrier_seconds(by_nest.size());
  return {std::max(found.slowest, team_seconds(by_nest)) + waits_s, found.all + waits_s};
}

}  // namespace foretrace
