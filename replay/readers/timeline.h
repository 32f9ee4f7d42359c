// Cuts one thread's time into compute intervals and MPI calls, whatever the trace's format.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "replay/ops/call_class.h"
#include "replay/readers/draft.h"
#include "replay/readers/import.h"
#include "replay/readers/polling.h"

namespace foretrace {

class Timeline {
 public:
  // How the thread used the CPU since its last MPI call. Only Foretrace's recorder measures this.
  struct CoreUse {
    Time wait{};  // time spent waiting for a core
    Time asleep{};
    Time other_threads{};  // the CPU time of the rank's other threads
    Time system{};
    uint64_t faults = 0;
    uint64_t pace_ns = 0;
  };

  // What finish() needs to know about the thread's rank.
  struct Frame {
    Time start;
    // The rank's end time. It is set only for the thread that runs to the end of a rank that never
    // calls MPI_Finalize.
    std::optional<Time> end;
    const Intervals* selected;  // the part of the run to import, or null for the whole run
    const Intervals& accelerated;
  };

  explicit Timeline(Import& import);
  // A timeline cannot be copied, because the copy's drafts would point into the original.
  Timeline(const Timeline&) = delete;
  Timeline(Timeline&&) = default;  // NOLINT(*-noexcept-move-*): a deque's move allocates

  // Reserves memory for about this many operations. Calling it is optional.
  void expect(size_t operations) { drafts_.reserve(operations); }

  // Advances the clock to an event's time, and must be called for every event. Returns that time,
  // or the previous event's time if that is later.
  Time see(Time time) {
    if (!first_) first_ = returned_ = last_ = time;
    return last_ = std::max(last_, time);
  }

  // Starts an MPI call, which stays open until leave(). `function` must outlive the call.
  void enter(Time time, CallClass kind, uint32_t name, const std::string& function);
  void leave(Time time);
  [[nodiscard]] bool in_call() const { return is_open_; }
  // Returns whether a call is open whose records count. Records inside MPI_Init, MPI_Finalize or an
  // unmodelled call are ignored.
  [[nodiscard]] bool takes_records() const {
    using enum CallClass::Kind;
    const CallClass::Kind kind = call_.kind.kind;
    return is_open_ && kind != kInit && kind != kFinalize && kind != kUnmodelled;
  }
  [[nodiscard]] CallClass open_kind() const { return is_open_ ? call_.kind : CallClass{}; }

  // Adds an operation to the open call.
  template <class Payload = PauseOp>
  [[gnu::always_inline]] void add(const Payload& payload, Draft::Role role = Draft::Role::kWhole,
                                  uint64_t request = 0) {
    // The draft gets the time of the latest event, not that of the call's entry: another thread may
    // have started the request during this call, and a completion must sort after its start.
    Draft& draft = add_draft();
    draft.op.payload = payload;
    draft.role = role;
    draft.request = request;
    draft.at = last_;
  }
  // Makes the open call's later operations wait for the operations added so far.
  void wait_here();
  // Stores a collective's per-peer sizes, and returns a view that is valid as long as the timeline.
  std::span<const PeerBytes> keep(std::vector<PeerBytes> peers);
  // Notes that the open call did something that has no model, so the call keeps its measured time.
  void mark_unmodelled() { open_marks_.unmodelled = true; }
  // Notes that the open call does file I/O. A non-blocking call keeps its measured time even on a
  // machine with storage nodes.
  void mark_file_access(Bytes bytes = 0, bool reads = false, bool is_blocking = false);
  // Notes that the open call represents several unsuccessful polls, with a total of `gaps` between
  // them.
  void mark_polls(uint64_t polls, Time gaps, bool of_several_calls) {
    open_marks_.folded = {polls, gaps};
    open_marks_.several_calls = of_several_calls;
  }
  // Notes that the open call acts on this communicator's buffer for MPI_Bsend.
  void mark_buffer(uint32_t communicator) { open_marks_.buffer = communicator; }

  // Notes what the recorder has measured since the last call. `compute` is from a CPU clock.
  void mark_compute(std::optional<Time> compute, const CoreUse& cores) {
    call_.compute = compute;
    call_.cores = cores;
  }
  // Notes how long the open call waited for a CPU core.
  void mark_core_wait(Time wait) { open_marks_.core_wait = wait; }
  // Notes the CPU use after the last MPI call, in a program that never reaches MPI_Finalize.
  void end_program(const CoreUse& cores) { last_cores_ = cores; }

  // Notes a pause in which the tracer wrote its buffers. That time counts as neither compute nor
  // MPI.
  void flush(Time from, Time to);
  // Notes that another tool switched its measurement on or off. The time while off counts as
  // compute.
  void measure(Time time, bool on);
  // Notes a call of MPI_Pcontrol in a Foretrace recording. The time while recording is off is left
  // out.
  void control(Time time, int level);
  RegionStack& regions() { return regions_; }

  [[nodiscard]] bool calls_mpi() const { return calls_mpi_; }
  [[nodiscard]] std::optional<Time> first_event() const { return first_; }
  [[nodiscard]] Time last_event() const { return last_; }
  [[nodiscard]] std::optional<Time> initialised() const { return initialised_; }
  // Returns how long MPI_Init waited for a core, which is how much sooner it could have returned.
  [[nodiscard]] Time start_delay() const { return start_delay_; }
  [[nodiscard]] std::optional<Time> finalised() const { return finalised_; }
  // Returns the times at which recording was switched on (true) or off (false).
  [[nodiscard]] const std::vector<std::pair<Time, bool>>& switches() const { return switches_; }
  [[nodiscard]] const Sleeps& sleeps() const { return sleeps_; }

  // Ends the timeline and returns the thread's drafts.
  Drafts finish(const Frame& frame);

 private:
  struct OpenCall {
    CallClass kind;
    uint32_t name = 0;
    const std::string* function = nullptr;
    Time entered{};
    size_t first_draft = 0;
    std::optional<Time> compute;
    CoreUse cores;
  };
  struct Marks {
    bool unmodelled = false;
    bool file_access = false;
    std::pair<uint64_t, Time> folded{1, {}};
    bool several_calls = false;
    std::optional<FileOp> file = {};  // the file access of a blocking call
    Time core_wait{};
    uint32_t buffer = kWholeProcess;
  };
  // The start and end of the compute interval before a call, in the recorded run.
  struct Gap {
    Time from;
    Time to;
  };

  Draft& add_draft();
  // Returns the time from `from` to `to`, less the tracer's flushes.
  [[nodiscard]] Time net(Time from, Time to) const;
  void add_pause(Time duration) { add(PauseOp{duration}); }
  [[nodiscard]] bool continues_loop(const OpenCall& call, Time compute) const;
  void move_tested(const OpenCall& call, bool is_lone_test);
  bool absorb_init(Time left, Time duration);
  bool absorb_poll(const OpenCall& call, bool failed, Time duration, Time& compute);
  void account_for_time(const OpenCall& call, Time duration);
  void note_buffer(const OpenCall& call);
  void seal(uint32_t name, size_t first_draft, Time compute, Gap gap, const CoreUse& cores);

  Import& import_;
  RegionStack regions_;
  Drafts drafts_;
  std::vector<Gap> gaps_;
  Sleeps sleeps_;
  std::deque<std::vector<PeerBytes>> peers_;
  OpenCall call_;
  bool is_open_ = false;
  Marks open_marks_;
  Polling polling_;
  // The drafts that Tests outside polling loops have completed, with only polls since.
  std::vector<size_t> tested_;
  bool calls_mpi_ = false;
  bool has_sessions_ = false;
  std::vector<std::pair<Time, Time>> flushes_;
  std::vector<std::pair<Time, bool>> switches_;
  std::optional<Time> first_, initialised_, finalised_, switched_off_;
  Time last_{};
  Time returned_{};
  Time start_delay_{};
  CoreUse last_cores_;
};

}  // namespace foretrace
