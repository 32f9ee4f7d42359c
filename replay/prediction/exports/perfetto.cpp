// Writes JSON in the Trace Event Format, which Perfetto opens. Each rank is a process. Each MPI
// call and compute interval is a slice, with waiting times nested in the calls, and each
// point-to-point message is an arrow. The critical path is an extra process. Times are in
// microseconds, and rounded to Perfetto's nanoseconds so that no two slices overlap.
//
// Perfetto binds an arrow's end to the slice that began last on the track, even if that slice has
// ended, and points the arrow at whichever of its two slices began later (flow_tracker.cc). So an
// arrow starts in the first nanosecond of the sending call, and ends in the last nanosecond of the
// receiving call. If that call began before the send or has waited, its last part is a nested slice
// that takes the arrow.
#include <fstream>
#include <iomanip>
#include <span>

#include "replay/history/critical_path.h"
#include "replay/prediction/exports/expansion.h"
#include "replay/prediction/exports/nanosecond_grid.h"
#include "replay/prediction/exports/timelines.h"
#include "replay/support/interrupt.h"
#include "tracer/format/json_text.h"

namespace foretrace::exports {
namespace {

struct Track {
  uint32_t process;
  uint32_t thread;
};

// Returns a thread's track. Ids start at 1, because Perfetto treats process 0 as the kernel's idle
// task. Thread ids must be unique across all processes.
Track track_of(const History& history, uint32_t thread) {
  return {history[thread].thread.rank + 1, thread + 1};
}

class Events {
 public:
  Events(const std::string& path, const std::string& title) : path_(path), out_(path) {
    out_ << std::fixed << std::setprecision(3) << R"({"displayTimeUnit":"ns","otherData":{"run":)"
         << json_string(title) << R"(},"traceEvents":[)";
  }

  void name(Track track, const char* what, const std::string& text) {
    begin('M', track, what) << R"(,"args":{"name":)" << json_string(text) << "}}";
  }
  void slice(Track track, std::string_view name, Nanoseconds from, Nanoseconds to,
             std::string_view site = {}) {
    begin('X', track, name) << R"(,"ts":)" << microseconds(from) << R"(,"dur":)"
                            << microseconds(to - from);
    if (!site.empty()) out_ << R"(,"args":{"site":)" << json_string(site) << '}';
    out_ << '}';
  }
  void arrow(Track from, Nanoseconds sent, Track to, Nanoseconds received) {
    const auto end = [&](char phase, Track track, Nanoseconds time) {
      begin(phase, track, "message") << R"(,"cat":"mpi","bp":"e","id":)" << arrows_ << R"(,"ts":)"
                                     << microseconds(time) << '}';
    };
    ++arrows_;
    end('s', from, sent);
    end('f', to, received);
  }
  void finish() {
    out_ << "\n]}\n";
    finish_file(out_, path_);
  }

 private:
  static double microseconds(Nanoseconds time) { return static_cast<double>(time.count()) / 1e3; }

  std::ostream& begin(char phase, Track track, std::string_view name) {
    poll_();
    return out_ << (events_++ > 0 ? ",\n" : "\n") << R"({"ph":")" << phase << R"(","pid":)"
                << track.process << R"(,"tid":)" << track.thread << R"(,"name":)"
                << json_string(name);
  }

  const std::string& path_;
  std::ofstream out_;
  uint64_t events_ = 0;
  uint64_t arrows_ = 0;
  InterruptPoll poll_;
};

// Removes the entries of one visit from the front of `rest`, and returns them.
template <class Entry>
std::span<const Entry> take_visit(std::span<const Entry>& rest, uint32_t visit) {
  const auto end = std::ranges::find_if(rest, [&](const Entry& e) { return e.visit != visit; });
  const std::span<const Entry> taken(rest.begin(), end);
  rest = rest.subspan(taken.size());
  return taken;
}

class ThreadWriter {
 public:
  ThreadWriter(const TimedRun& run, Events& events)
      : run_(run), history_(run.outcome.history), events_(events), grid_(history_) {
    for (const ThreadHistory& own : history_) sends_.emplace_back(own.visits.size());
    for (const ThreadHistory& own : history_) {
      for (const Receipt& each : own.receipts) sends_[each.sender_thread][each.sender_visit] = true;
    }
  }

  void write_slices(uint32_t thread) {
    const ThreadHistory& own = history_[thread];
    const Track track = track_of(history_, thread);
    const Rank rank = own.thread.rank;
    events_.name(track, "process_name",
                 concat("rank ", rank, " on node ", run_.node_of_rank[rank]));
    events_.name(track, "thread_name", concat("thread ", own.thread.number));
    std::span<const Wait> waits = own.waits;
    std::span<const Receipt> receipts = own.receipts;
    for (uint32_t nth = 0; nth < own.visits.size(); ++nth) {
      if (grid_.before(thread, nth) < grid_.entered(thread, nth))
        events_.slice(track, "compute", grid_.before(thread, nth), grid_.entered(thread, nth));
      write_call(thread, nth, take_visit(waits, nth), take_visit(receipts, nth));
    }
  }

  void write_arrows(uint32_t thread) {
    for (const Receipt& each : history_[thread].receipts) {
      const Nanoseconds received = grid_.left(thread, each.visit) - kTick;
      // Perfetto drops an arrow that ends before it starts, as when recorded clocks disagree.
      if (grid_.sent(each) > received) continue;
      events_.arrow(track_of(history_, each.sender_thread), grid_.sent(each),
                    track_of(history_, thread), received);
    }
  }

 private:
  static constexpr Nanoseconds kTick{1};

  void write_call(uint32_t thread, uint32_t nth, std::span<const Wait> waits,
                  std::span<const Receipt> receipts) {
    const Track track = track_of(history_, thread);
    const CallName& call = run_.ops.calls()[history_[thread].visits[nth].call];
    const Nanoseconds entered = grid_.entered(thread, nth);
    const Nanoseconds left = grid_.left(thread, nth);
    events_.slice(track, call.function, entered, left, call.site.label);
    Nanoseconds receiving = entered;
    Nanoseconds free_from = sends_[thread][nth] ? entered + kTick : entered;
    for (const Wait& wait : waits) {
      const Nanoseconds from = std::max(on_grid(wait.from), free_from);
      const Nanoseconds to = std::min(on_grid(wait.to), receipts.empty() ? left : left - kTick);
      if (from >= to) continue;
      const std::string_view kind = kWaitNames.at(static_cast<size_t>(wait.kind));
      events_.slice(track, concat("waiting: ", kind), from, to);
      receiving = free_from = to;
    }
    for (const Receipt& each : receipts) {
      if (grid_.sent(each) < left) receiving = std::max(receiving, grid_.sent(each));
    }
    if (!receipts.empty() && receiving > entered)
      events_.slice(track, concat("receiving: ", call.function), receiving, left, call.site.label);
  }

  const TimedRun& run_;
  const History& history_;
  Events& events_;
  NanosecondGrid grid_;
  std::vector<std::vector<bool>> sends_;  // by thread and visit: whether an arrow starts there
};

}  // namespace

std::vector<std::string> write_perfetto(const TimedRun& run, const std::string& path) {
  const History& history = run.outcome.history;
  Events events(path, run.title);
  ThreadWriter threads(run, events);
  for (uint32_t thread = 0; thread < history.size(); ++thread) threads.write_slices(thread);
  // Events with equal times are read in the order of the file, so the arrows follow all slices.
  for (uint32_t thread = 0; thread < history.size(); ++thread) threads.write_arrows(thread);
  const Track track{run.ops.read()->ranks() + 1, static_cast<uint32_t>(history.size() + 1)};
  events.name(track, "process_name", "critical path");
  for (const PathStep& step : critical_path(history)) {
    const ThreadHistory& own = history[step.thread];
    const std::string_view activity = kActivityNames.at(static_cast<size_t>(step.activity));
    events.slice(track, concat(activity, " of rank ", own.thread.rank), on_grid(step.from),
                 on_grid(step.to), run.ops.calls()[own.visits[step.visit].call].site.label);
  }
  events.finish();
  return {};
}

}  // namespace foretrace::exports
