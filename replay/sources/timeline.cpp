#include "replay/sources/timeline.h"

#include <algorithm>

namespace foretrace {
namespace {

using Kind = CallClass::Kind;
using namespace std::chrono_literals;

// Less than this between an unsuccessful poll and the next is a loop's own overhead, not work.
constexpr Time kPollingGap = 1us;
// A call on MPI_PROC_NULL or a null request returns well within this.
constexpr Time kEmptyCall = 20us;

}  // namespace

Timeline::Timeline(uint32_t edge_call, Omissions& omissions)
    : edge_call_(edge_call), omissions_(omissions) {
  drafts_.push_back({{.starts_call = true, .ends_call = true, .call = edge_call}});
}

Time Timeline::see(Time time) {
  if (!first_) first_ = returned_ = last_ = time;
  return last_ = std::max(last_, time);
}

bool Timeline::takes_records() const {
  if (!open_) return false;
  const Kind kind = open_->kind.kind;
  return kind != Kind::kInit && kind != Kind::kFinalize && kind != Kind::kUnmodelled;
}

void Timeline::enter(Time time, CallClass kind, uint32_t call, const std::string& function) {
  if (finalised_) return;
  calls_mpi_ = true;
  open_ = {kind, call, &function, time, drafts_.size()};
  unmodelled_ = kind.kind == Kind::kUnmodelled;
}

void Timeline::add(const Op& op, Draft::Role role, uint64_t request) {
  // A completion is ordered by when it happened: another thread may have started it meanwhile.
  drafts_.push_back({op, role, request, last_});
}

void Timeline::add_pause(Time duration) { add({.pause = duration}); }

Time Timeline::net(Time from, Time to) const {
  Time length = to - from;
  for (const auto& [start, stop] : flushes_) {
    length -= std::max(std::min(stop, to) - std::max(start, from), Time{});
  }
  return std::max(length, Time{});
}

void Timeline::account_for_silence(const OpenCall& call, Time duration) {
  if (call.kind.kind == Kind::kRecorded) {
    unmodelled_ = true;
  } else if (call.kind.kind == Kind::kMessages) {
    if (duration > kEmptyCall) omissions_.silent_calls.add(duration);
    add_pause(duration);
  } else if (!unmodelled_) {
    add_pause({});
  }
}

void Timeline::seal(const OpenCall& call, Time compute) {
  Op& first = drafts_[call.first_draft].op;
  first.starts_call = true;
  first.call = call.call;
  first.compute = compute;
  drafts_.back().op.ends_call = true;
}

void Timeline::leave(Time time) {
  if (!open_) return;
  const OpenCall call = *open_;
  open_.reset();
  const Kind kind = call.kind.kind;
  const Time duration = net(call.entered, time);
  Time compute = net(returned_, call.entered);
  returned_ = time;
  std::erase_if(flushes_, [&](const auto& flush) { return flush.second <= time; });

  if (kind == Kind::kInit) {
    if (initialised_ || drafts_.size() > 1) return;
    initialised_ = time;
    drafts_.front().op.call = call.call;
    return;
  }
  if (kind == Kind::kFinalize) finalised_ = call.entered;

  const bool silent = drafts_.size() == call.first_draft;
  const bool in_loop = std::exchange(polling_, kind == Kind::kPoll && silent) &&
                       kind == Kind::kPoll && compute < kPollingGap;
  if (in_loop && silent) {
    omissions_.polling.add(compute + duration);
    return;
  }
  if (in_loop) compute = {};
  if (silent) account_for_silence(call, duration);
  if (unmodelled_) {
    omissions_.unmodelled[*call.function].add(duration);
    add_pause(duration);
  }
  seal(call, compute);
}

void Timeline::flush(Time from, Time to) {
  if (to <= from) return;
  flushes_.emplace_back(from, to);
  omissions_.flushes.add(to - from);
}

void Timeline::measure(Time time, bool on) {
  if (!on && !switched_off_) switched_off_ = time;
  if (on && switched_off_) {
    omissions_.measurement_off.add(time - *switched_off_);
    switched_off_.reset();
  }
}

std::vector<Draft> Timeline::finish(Time start, std::optional<Time> end) {
  leave(last_);
  if (end && !finalised_) {
    const OpenCall edge{{}, edge_call_, nullptr, *end, drafts_.size()};
    add_pause({});
    seal(edge, net(first_ ? returned_ : start, *end));
  }
  drafts_.front().at = Time::min();
  if (drafts_.size() > 1 && first_ && !initialised_) {
    Time& compute = drafts_[1].op.compute;
    compute = std::max(compute + *first_ - start, Time{});
  }
  return std::move(drafts_);
}

}  // namespace foretrace
