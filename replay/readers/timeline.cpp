#include "replay/readers/timeline.h"

#include <algorithm>

#include "replay/support/append.h"

namespace foretrace {
namespace {

using Kind = CallClass::Kind;
using namespace std::chrono_literals;

// A gap shorter than this after an unsuccessful poll is the polling loop's overhead, not work.
constexpr Time kPollingGap = 1us;
// An MPI call on MPI_PROC_NULL or on a null request returns well within this time.
constexpr Time kEmptyCall = 20us;
// An MPI call that does nothing but is preempted returns within this time, not counting its wait
// for a core.
constexpr Time kPreemptedEmptyCall = 200us;
// A sleep of at least this length may be a wait for another thread.
constexpr Time kLongSleep = 100us;
// For n at or above this level, MPI_Pcontrol(n) enters region pcontrol-n and MPI_Pcontrol(-n)
// leaves it.
constexpr int kFirstRegionLevel = 5;

bool awaits_message(const Draft& draft) {
  return draft.role == Draft::Role::kCompletes || draft.op.is<ReceiveOp>();
}

Time less(Time time, Time part) { return std::max(time - part, Time{}); }

Load load_of(Time compute, const Timeline::CoreUse& cores) {
  if (compute <= Time{}) return {};
  const auto rate = [&](double amount, double least, double most) {
    return std::clamp(std::round(amount / to_seconds(compute)), least, most);
  };
  Load load{.system_percent = static_cast<uint8_t>(rate(100 * to_seconds(cores.system), 0, 100)),
            .faults_per_ms = static_cast<uint16_t>(
                rate(1e-3 * static_cast<double>(cores.faults), 0, UINT16_MAX))};
  if (cores.asleep + cores.other_threads == Time{}) return load;
  const double running = to_seconds(less(compute, cores.asleep) + cores.other_threads);
  load.permille = static_cast<uint32_t>(rate(Load::kOneCore * running, 1, 1e9));
  return load;
}

}  // namespace

Timeline::Timeline(Import& import)
    : import_(import), regions_(import.regions, import.regions.id(import.selection.region)) {
  drafts_.swap(import.spare_drafts);
  drafts_.push_back({{.starts_call = true, .blocks = true, .call = import.edge_call}});
}

void Timeline::enter(Time time, CallClass kind, uint32_t name, const std::string& function) {
  has_sessions_ |= function.starts_with("MPI_Session_");
  if (finalised_ && !has_sessions_) return;
  // With MPI sessions, only the first initialisation and the last finalisation bound the run. The
  // initialisations and finalisations in between keep their measured time.
  if (const auto entered = std::exchange(finalised_, std::nullopt)) {
    drafts_.back().took = net(*entered, returned_);
    auto* pause = drafts_.back().op.as<PauseOp>();
    if (kind.kind != Kind::kFinalize && pause != nullptr) pause->duration = drafts_.back().took;
  }
  calls_mpi_ = true;
  is_open_ = true;
  call_.kind = kind;
  call_.name = name;
  call_.function = &function;
  call_.entered = time;
  call_.first_draft = drafts_.size();
  mark_compute({}, {});
  static constexpr Marks kNoMarks;
  open_marks_ = kNoMarks;
  open_marks_.unmodelled = kind.kind == Kind::kUnmodelled;
  open_marks_.file_access = kind.kind == Kind::kFile;
}

[[gnu::flatten]] Draft& Timeline::add_draft() {
  static constexpr Draft kBlank;
  return drafts_.emplace_back(kBlank);
}

void Timeline::wait_here() { drafts_.back().op.blocks = true; }

std::span<const PeerBytes> Timeline::keep(std::vector<PeerBytes> peers) {
  tidy(peers);
  if (peers_.empty() || peers_.back() != peers) peers_.push_back(std::move(peers));
  return peers_.back();
}

void Timeline::mark_file_access(Bytes bytes, bool reads, bool is_blocking) {
  open_marks_.file_access = true;
  import_.omissions.file_bytes += bytes;
  if (!is_blocking) return;
  FileOp& file = open_marks_.file ? *open_marks_.file : open_marks_.file.emplace();
  Bytes& moved = reads ? file.fetched : file.bytes;
  moved = std::min(moved + std::min(bytes, kLargestMessage), kLargestMessage);
}

[[gnu::always_inline]] inline Time Timeline::net(Time from, Time to) const {
  Time length = to - from;
  for (const auto& [start, stop] : flushes_) {
    length -= std::max(std::min(stop, to) - std::max(start, from), Time{});
  }
  return std::max(length, Time{});
}

bool Timeline::continues_loop(const OpenCall& call, Time compute) const {
  return polling_.in_streak() && call.kind.kind == Kind::kPoll && compute < kPollingGap;
}

// Moves completions from earlier MPI_Test calls to a Wait that finds nothing left to complete. Such
// a Wait shows that the Tests only drove progress, and that the program needs the requests only
// now.
void Timeline::move_tested(const OpenCall& call, bool is_lone_test) {
  if (is_lone_test) {
    // MPI_Parrived keeps its completions: a Wait always follows it, but the program uses the data
    // before that Wait.
    if (call.kind.detail != CallClass::Detail::kAny) return;
    for (size_t draft = call.first_draft; draft < drafts_.size(); ++draft) {
      if (drafts_[draft].role == Draft::Role::kCompletes) tested_.push_back(draft);
    }
    return;
  }
  if (call.kind.detail == CallClass::Detail::kAll && drafts_.size() == call.first_draft) {
    for (const size_t draft : tested_) {
      add(std::exchange(drafts_[draft].op.payload, PauseOp{}), Draft::Role::kCompletes,
          drafts_[draft].request);
      drafts_[draft].role = Draft::Role::kWhole;
    }
  }
  tested_.clear();
}

// Adds the call to the current polling loop, or starts a loop if the call is a failed poll. Returns
// true if the call is just another iteration of a loop, and so needs no draft.
bool Timeline::absorb_poll(const OpenCall& call, bool failed, Time duration, Time& compute) {
  const bool in_loop = continues_loop(call, compute);
  if (in_loop) {
    polling_.last().gaps += compute;
    polling_.last().duration += std::exchange(compute, {});
  }
  if (!failed) return false;
  if (!in_loop) polling_.start_loop(call.first_draft, call.name);
  polling_.note_call(call.name, open_marks_.several_calls);
  const auto [polls, gaps] = open_marks_.folded;
  Polling::Loop& loop = polling_.last();
  loop.gaps += std::min(gaps, duration);
  loop.duration += duration;
  loop.polls += polls;
  return in_loop;
}

void Timeline::account_for_time(const OpenCall& call, Time duration) {
  Omissions& omissions = import_.omissions;
  const Kind kind = call.kind.kind;
  const bool silent = drafts_.size() == call.first_draft;
  const bool lacks_record =
      silent && (kind == Kind::kRecorded || (kind == Kind::kOptional && !import_.has_every_record));
  if (open_marks_.unmodelled || lacks_record) {
    omissions.unmodelled[*call.function].add(duration);
    add_pause(duration);
  } else if (open_marks_.file_access && (silent || kind == Kind::kFile)) {
    omissions.files.add(duration);
    if (!silent) drafts_.back().at = call.entered;
    open_marks_.file ? add(*open_marks_.file) : add_pause({});
    drafts_.back().op.as<PauseOp>()->duration = duration;
  } else if (silent && (kind == Kind::kMessages || kind == Kind::kOptional)) {
    if (duration > kEmptyCall && !import_.has_every_record) omissions.silent_calls.add(duration);
    // The duration of a short call that did nothing is mostly the recorder's overhead, so it is
    // dropped. Under the CPU clock, a long call's duration is dropped too, since it may be a wait
    // for a core.
    const Time longest = open_marks_.core_wait > Time{} ? kPreemptedEmptyCall : kEmptyCall;
    const bool is_empty = import_.has_every_record && duration < longest;
    add_pause(call.compute || is_empty ? Time{} : duration);
  } else if (silent) {
    add_pause({});
  }
}

// Turns a call that attaches, flushes or detaches a Bsend buffer into a BufferOp. Other tracers do
// not record the buffer's communicator, so in their traces the buffer counts as the whole
// process's.
void Timeline::note_buffer(const OpenCall& call) {
  if (open_marks_.unmodelled) return;
  Draft& draft = drafts_[call.first_draft];
  const bool lacks_request = draft.role != Draft::Role::kStarts &&
                             bare_name(*call.function).find("iflush") != std::string::npos;
  if (const auto* pause = draft.op.as<PauseOp>(); pause != nullptr && !lacks_request)
    draft.op.payload = BufferOp{*pause, call.kind.buffer, open_marks_.buffer};
}

[[gnu::always_inline]] inline void Timeline::seal(uint32_t name, size_t first_draft, Time compute,
                                                  Gap gap, const CoreUse& cores) {
  Op& first = drafts_[first_draft].op;
  first.starts_call = true;
  first.call = name;
  first.compute.time = compute;
  first.compute.core_wait = cores.wait;
  first.compute.pace_ns = static_cast<uint32_t>(cores.pace_ns);
  if (cores.faults > 0 || cores.system + cores.asleep + cores.other_threads > Time{})
    first.compute.load = load_of(compute, cores);
  if (cores.asleep >= kLongSleep) sleeps_.emplace(gap.to, cores.asleep);
  append(gaps_, gap.from, gap.to);
  wait_here();
}

// Returns true unless the initialisation is a later one among sessions, which needs a draft.
bool Timeline::absorb_init(Time left, Time duration) {
  if (initialised_ || drafts_.size() > 1) {
    if (has_sessions_) add_pause(drafts_.size() > 1 ? duration : Time{});
    return !has_sessions_;
  }
  initialised_ = left;
  start_delay_ = open_marks_.core_wait;
  drafts_.front().op.call = call_.name;
  return true;
}

void Timeline::leave(Time time) {
  if (!std::exchange(is_open_, false)) return;
  const OpenCall& call = call_;
  const Kind kind = call.kind.kind;
  const Gap gap{std::exchange(returned_, time), call.entered};
  const Time duration = less(net(call.entered, time), open_marks_.core_wait);
  Time compute = call.compute ? *call.compute : less(net(gap.from, gap.to), call.cores.wait);
  if (!flushes_.empty()) {
    std::erase_if(flushes_, [&](const auto& flush) { return flush.second <= time; });
  }
  regions_.called_mpi(time - call.entered);

  if (kind == Kind::kInit && absorb_init(time, duration)) return;
  if (kind == Kind::kFinalize) finalised_ = call.entered;

  const auto own = std::span(drafts_).subspan(call.first_draft);
  const bool failed =
      kind == Kind::kPoll && own.empty() && !open_marks_.unmodelled && !open_marks_.file_access;
  const bool ends_loop = continues_loop(call, compute);
  if ((failed || ends_loop) && absorb_poll(call, failed, duration, compute)) return;
  if (!failed && polling_.in_streak()) {
    polling_.end_streak(call.name, kind == Kind::kPoll, std::ranges::any_of(own, awaits_message),
                        drafts_);
  }
  const bool is_lone_test = kind == Kind::kPoll && !ends_loop;
  if (!failed && (is_lone_test || !tested_.empty())) move_tested(call, is_lone_test);
  if (own.empty() || open_marks_.unmodelled || open_marks_.file_access)
    account_for_time(call, duration);
  if (call.kind.buffer != BufferStep::kNone) note_buffer(call);
  if (!failed && call.kind.detail == CallClass::Detail::kAny) {
    drafts_[call.first_draft].op.nondeterminism =
        is_lone_test ? Nondeterminism::kLoneTest : Nondeterminism::kAny;
  }
  seal(call.name, call.first_draft, compute, gap, call.cores);
  if (kind != Kind::kFinalize) drafts_[call.first_draft].took = duration;
}

void Timeline::flush(Time from, Time to) {
  if (to <= from) return;
  flushes_.emplace_back(from, to);
  import_.omissions.flushes.add(to - from);
}

void Timeline::measure(Time time, bool on) {
  if (!on && !switched_off_) switched_off_ = time;
  if (on && switched_off_) {
    import_.omissions.measurement_off.add(time - *switched_off_);
    switched_off_.reset();
  }
}

void Timeline::control(Time time, int level) {
  if (level == 0 || level == 1)
    switches_.emplace_back(level == 0 && is_open_ ? call_.entered : time, level);
  if (level < kFirstRegionLevel && level > -kFirstRegionLevel) return;
  const uint32_t region = import_.regions.id(concat("pcontrol-", std::abs(int64_t{level})));
  level > 0 ? regions_.enter(time, region) : regions_.leave(time, region);
}

Drafts Timeline::finish(const Frame& frame) {
  leave(last_);
  polling_.finish(drafts_, import_.omissions);
  if (frame.end && !finalised_) {
    const Gap gap{first_ ? returned_ : frame.start, *frame.end};
    add_pause({});
    const Time compute = less(net(gap.from, gap.to), last_cores_.wait);
    seal(import_.edge_call, drafts_.size() - 1, compute, gap, last_cores_);
  }
  drafts_.front().at = Time::min();
  if (!gaps_.empty() && first_ && !initialised_) {
    Op& op = drafts_[1].op;
    const Time before = *first_ - frame.start;
    if (!import_.uses_cpu_clock && before != Time{})
      op.compute.time = less(op.compute.time + before, op.compute.core_wait);
    // A thread that starts late advances in step with the thread that creates it, and occupies no
    // extra core until then.
    if (before > Time{}) op.compute.load = {Load::kOneCore};
    gaps_.front().from = frame.start;
  }

  const Gap* gap = gaps_.data();
  bool left_out = false;
  Draft* last_call = drafts_.data();
  last_call->entered = last_call->left = frame.start;
  for (Draft& draft : std::span(drafts_).subspan(1)) {
    import_.poll();
    if (Op& op = draft.op; op.starts_call) {
      const auto [from, to] = *gap++;
      last_call->left = from;
      last_call = &draft;
      draft.entered = draft.left = to;
      if (!frame.accelerated.empty())
        op.compute.accelerated = frame.accelerated.share(op.compute.time, from, to);
      if (frame.selected != nullptr) {
        op.compute.time = frame.selected->share(op.compute.time, from, to);
        op.compute.core_wait = frame.selected->share(op.compute.core_wait, from, to);
        op.compute.accelerated = std::min(op.compute.accelerated, op.compute.time);
        left_out = !frame.selected->contains(to);
        if (left_out) op.polls = 0;
      }
    }
    draft.left_out = left_out;
  }
  if (!finalised_) last_call->left = std::max(last_call->left, returned_);
  return std::move(drafts_);
}

}  // namespace foretrace
