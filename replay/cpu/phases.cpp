#include "replay/cpu/phases.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "replay/support/interrupt.h"

namespace foretrace {

Phases::Phases(OpReader& reader, const std::vector<uint32_t>& group_of_call) {
  for (const uint32_t group : group_of_call) group_count_ = std::max(group_count_, group + 1);
  InterruptPoll poll;
  for (uint32_t thread = 0; thread < reader.threads().size(); ++thread) {
    ranks_.push_back(reader.threads()[thread].rank);
    std::vector<Time>& intervals = intervals_.emplace_back();
    std::vector<Load>& loads = loads_.emplace_back();
    std::vector<uint32_t>& groups = groups_.emplace_back();
    std::vector<bool>& only_sends = only_sends_.emplace_back();
    for (Op op; reader.next(thread, op); poll()) {
      if (op.starts_call) {
        intervals.push_back(op.compute.on_cpu());
        loads.push_back(op.compute.load);
        groups.push_back(group_of_call.at(op.call));
        only_sends.push_back(true);
      }
      if (!op.is<SendOp>()) only_sends.back() = false;
    }
  }
}

std::vector<std::vector<Phases::VisitTimes>> Phases::visits() const {
  std::vector<std::vector<VisitTimes>> found(group_count_);
  InterruptPoll poll;
  for (size_t thread = 0; thread < groups_.size(); ++thread) {
    std::unordered_map<uint32_t, size_t> counts;
    for (size_t at = 0; at < groups_[thread].size(); ++at, poll()) {
      std::vector<VisitTimes>& all = found[groups_[thread][at]];
      const size_t nth = counts[groups_[thread][at]]++;
      VisitTimes& visit = nth < all.size() ? all[nth] : all.emplace_back();
      const auto picoseconds = static_cast<double>(intervals_[thread][at].count());
      visit = {visit.sum_ps + picoseconds, std::max(visit.most_ps, picoseconds), visit.threads + 1};
    }
  }
  return found;
}

std::vector<Phases::Spread> Phases::spreads(double repeats) const {
  struct Own {
    Time total{};
    std::map<uint32_t, Time> after;
  };
  std::vector<Spread> found(group_count_);
  InterruptPoll poll;
  for (size_t thread = 0; thread < groups_.size(); ++thread) {
    const std::vector<uint32_t>& groups = groups_[thread];
    std::unordered_map<uint32_t, Own> sums;
    for (size_t at = 0; at < groups.size(); ++at, poll()) {
      Own& own = sums[groups[at]];
      const Time interval = intervals_[thread][at];
      own.total += interval;
      own.after[groups[at > 0 ? at - 1 : 0]] += interval;
    }
    for (const auto& [group, own] : sums) {
      Spread& spread = found[group];
      const double seconds = repeats * to_seconds(own.total);
      spread.mean_s += (seconds - spread.mean_s) / ++spread.threads;
      if (spread.threads > 1 && seconds <= spread.most_s) continue;
      spread.most_s = seconds;
      spread.slowest = ranks_[thread];
      spread.after = std::ranges::max_element(own.after, {}, [](const auto& each) {
                       return each.second;
                     })->first;
    }
  }
  const auto all = visits();
  for (uint32_t group = 0; group < group_count_; ++group) {
    found[group].most_visits = repeats * static_cast<double>(all[group].size());
    for (const VisitTimes& nth : all[group]) {
      found[group].excess_s += repeats * (nth.most_ps - nth.sum_ps / nth.threads) / 1e12;
    }
  }
  return found;
}

Retiming Phases::balanced(uint32_t group) const {
  const std::vector<VisitTimes> all = visits().at(group);
  Retiming changed{intervals_, loads_};
  for (size_t thread = 0; thread < groups_.size(); ++thread) {
    check_interrupt();
    const VisitTimes* nth = all.data();
    for (size_t at = 0; at < groups_[thread].size(); ++at) {
      if (groups_[thread][at] != group) continue;
      changed.intervals[thread][at] = from_picoseconds(nth->sum_ps / nth->threads);
      ++nth;
    }
  }
  return changed;
}

Retiming Phases::deferred(uint32_t group) const {
  Retiming changed{intervals_, loads_};
  for (size_t thread = 0; thread < groups_.size(); ++thread) {
    check_interrupt();
    const std::vector<Time>& intervals = intervals_[thread];
    const std::vector<bool>& only_sends = only_sends_[thread];
    for (size_t first = 0, end = 1; end < intervals.size(); first = end++) {
      bool is_moved = groups_[thread][first] == group;
      for (; end + 1 < intervals.size() && only_sends[first] && only_sends[end] &&
             intervals[end] <= intervals[first] / 10;
           ++end) {
        is_moved |= groups_[thread][end] == group;
      }
      if (!is_moved) continue;
      changed.intervals[thread][first] -= intervals[first];
      changed.intervals[thread][end] += intervals[first];
    }
  }
  return changed;
}

Retiming Phases::levelled() const {
  std::vector<double> totals;
  totals.reserve(intervals_.size());
  for (const std::vector<Time>& own : intervals_) {
    totals.push_back(to_seconds(std::accumulate(own.begin(), own.end(), Time{})));
  }
  const double mean =
      std::accumulate(totals.begin(), totals.end(), 0.0) / static_cast<double>(totals.size());
  Retiming changed{intervals_, loads_};
  for (size_t thread = 0; thread < totals.size(); ++thread) {
    check_interrupt();
    if (totals[thread] <= mean) continue;
    for (Time& interval : changed.intervals[thread])
      interval = scaled(interval, mean / totals[thread]);
  }
  return changed;
}

}  // namespace foretrace
