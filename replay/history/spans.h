// A timeline of bounded size that still names what each thread does, and what it waits for.
// A short run has a span for each compute interval, each part of a call, and each wait. A long run
// is cut into slices of time and groups of ranks. Each slice then has at most three spans, with its
// mean time in compute, in MPI and waiting, and each is named for its largest contributor.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "replay/history/history.h"
#include "replay/support/interrupt.h"

namespace foretrace {

// What a thread does. The states from kFirstWait on follow the order of WaitKind.
struct Doing {
  static constexpr uint32_t kCompute = 0, kInMpi = 1, kFirstWait = 2;

  uint32_t state = kCompute;
  uint32_t call = kNone;  // for compute, the call that follows
  uint32_t partner_call = kNone;

  static Doing waiting(WaitKind kind, uint32_t call, uint32_t partner_call = kNone) {
    return {kFirstWait + static_cast<uint32_t>(kind), call, partner_call};
  }
  auto operator<=>(const Doing&) const = default;
};

struct Span {
  Rank rank;        // in a slice, the group's first rank
  uint32_t thread;  // kNone in a slice
  Time from;
  Time to;
  double seconds;
  Doing doing;
  Rank partner = kNone;
};

// Returns for each thread the time at which its job ends. `first_ranks` has each job's first rank,
// in order, and is empty if the run is one job.
inline std::vector<Time> job_ends(const History& history, const std::vector<Rank>& first_ranks) {
  const auto job_of = [&](const ThreadHistory& own) {
    return std::ranges::upper_bound(first_ranks, own.thread.rank) - first_ranks.begin();
  };
  std::vector<Time> of_job(first_ranks.size() + 1);
  for (const ThreadHistory& own : history) {
    of_job[job_of(own)] = std::max(of_job[job_of(own)], own.end());
  }
  std::vector<Time> ends;
  for (const ThreadHistory& own : history) ends.push_back(of_job[job_of(own)]);
  return ends;
}

// Appends the spans of one thread, which cover the time from 0 to `job_end` without gaps.
inline void add_spans(const History& history, const ThreadHistory& own, Time job_end,
                      std::vector<Span>& spans) {
  InterruptPoll poll;
  Time now{};
  const auto add = [&](Time to, const Doing& doing, Rank partner = kNone) {
    poll();
    if (to <= now) return;
    spans.push_back(
        {own.thread.rank, own.thread.number, now, to, to_seconds(to - now), doing, partner});
    now = to;
  };
  auto wait = own.waits.begin();
  const auto add_around_waits = [&](Time to, const Doing& doing) {
    for (; wait != own.waits.end() && wait->from < to; ++wait) {
      add(wait->from, doing);
      const ThreadHistory* partner =
          wait->partner_thread == kNone ? nullptr : &history[wait->partner_thread];
      add(wait->to,
          Doing::waiting(wait->kind, own.visits[wait->visit].call,
                         partner != nullptr ? partner->visits[wait->partner_visit].call : kNone),
          partner != nullptr ? partner->thread.rank : kNone);
    }
    add(to, doing);
  };
  add(own.thread.start, Doing::waiting(WaitKind::kLateStart, kNone));
  for (const Visit& visit : own.visits) {
    add_around_waits(visit.entered, {Doing::kCompute, visit.call});
    add_around_waits(visit.left, {Doing::kInMpi, visit.call});
  }
  add(job_end, Doing::waiting(WaitKind::kEarlyEnd, kNone));
}

// Sums the spans of a group of threads, one slice of time after the other.
class Slicer {
 public:
  void add_thread(const History& history, const ThreadHistory& own, Time job_end) {
    const size_t first = spans_.size();
    add_spans(history, own, job_end, spans_);
    unread_.push_back({first, spans_.size()});
    for (const Span& span : std::span(spans_).subspan(first)) {
      poll_();
      const auto [entry, is_new] = numbers_.try_emplace(span.doing, sums_.size());
      if (is_new) sums_.emplace_back();
      sum_of_span_.push_back(entry->second);
    }
  }

  // Appends the spans of the slice that follows the previous call's slice.
  void add_slice(Rank rank, Time from, Time to, std::vector<Span>& slices) {
    std::array<double, Doing::kFirstWait + 1> seconds{};
    std::array<Sum, Doing::kFirstWait + 1> largest{};
    for (const uint32_t number : sum_between(from, to)) {
      const Sum sum = std::exchange(sums_[number], {});
      const uint32_t part = std::min(sum.example->doing.state, Doing::kFirstWait);
      seconds.at(part) += sum.seconds / static_cast<double>(unread_.size());
      if (sum.seconds > largest.at(part).seconds) largest.at(part) = sum;
    }
    for (size_t part = 0; part < seconds.size(); ++part) {
      const Span* example = largest.at(part).example;
      if (example == nullptr) continue;
      slices.push_back({rank, kNone, from, to, seconds.at(part), example->doing, example->partner});
    }
  }

 private:
  // The time of one Doing in the slice at hand, and the span that has most of it.
  struct Sum {
    double seconds = 0;
    Time longest{};
    const Span* example = nullptr;
  };
  struct Unread {
    size_t next;
    size_t end;
  };

  // Adds the time between `from` and `to` to `sums_`, and returns the numbers of the sums in use.
  std::vector<uint32_t> sum_between(Time from, Time to) {
    std::vector<uint32_t> used;
    for (auto& [next, end] : unread_) {
      for (; next < end && spans_[next].from < to; ++next) {
        poll_();
        const Span& span = spans_[next];
        const Time inside = std::min(span.to, to) - std::max(span.from, from);
        Sum& sum = sums_[sum_of_span_[next]];
        if (sum.example == nullptr) used.push_back(sum_of_span_[next]);
        sum.seconds += to_seconds(inside);
        if (inside > sum.longest) sum = {sum.seconds, inside, &span};
        if (span.to > to) break;
      }
    }
    return used;
  }

  std::vector<Span> spans_;
  std::vector<uint32_t> sum_of_span_;
  std::vector<Unread> unread_;  // for each thread
  std::map<Doing, uint32_t> numbers_;
  std::vector<Sum> sums_;
  InterruptPoll poll_;
};

inline std::vector<Span> exact_spans(const History& history, const std::vector<Time>& job_ends) {
  std::vector<Span> spans;
  for (size_t nth = 0; nth < history.size(); ++nth) {
    add_spans(history, history[nth], job_ends[nth], spans);
  }
  return spans;
}

inline std::vector<Span> sliced_spans(const History& history, const std::vector<Time>& job_ends,
                                      Time length, Rank ranks_a_row, int64_t slices) {
  const Time width = std::max(Time{1}, (length + Time{slices - 1}) / slices);
  std::vector<Span> spans;
  for (size_t nth = 0; nth < history.size();) {
    const Rank row = history[nth].thread.rank / ranks_a_row;
    Slicer slicer;
    for (; nth < history.size() && history[nth].thread.rank / ranks_a_row == row; ++nth) {
      slicer.add_thread(history, history[nth], job_ends[nth]);
    }
    for (Time from{}; from < length; from += width) {
      slicer.add_slice(row * ranks_a_row, from, std::min(from + width, length), spans);
    }
  }
  return spans;
}

}  // namespace foretrace
