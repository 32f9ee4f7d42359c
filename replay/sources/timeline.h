// Cuts one thread's time into compute intervals and MPI calls, whatever the trace's format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "replay/sources/call_class.h"
#include "replay/sources/draft.h"
#include "replay/sources/omissions.h"

namespace foretrace {

class Timeline {
 public:
  // `edge_call` names the start and the end of a thread that has no MPI_Init or MPI_Finalize.
  Timeline(uint32_t edge_call, Omissions& omissions);

  // Every event must be shown. Returns its time, which never runs backwards.
  Time see(Time time);

  // `function` must outlive the call.
  void enter(Time time, CallClass kind, uint32_t call, const std::string& function);
  void leave(Time time);
  [[nodiscard]] bool in_call() const { return open_.has_value(); }
  // Whether records count now. Those inside MPI_Init or an unmodelled call do not.
  [[nodiscard]] bool takes_records() const;
  [[nodiscard]] SendMode send_mode() const {
    return open_ ? open_->kind.mode : SendMode::kStandard;
  }

  void add(const Op& op, Draft::Role role = Draft::Role::kWhole, uint64_t request = 0);
  // The open call did something that has no model, so it keeps its measured time.
  void mark_unmodelled() { unmodelled_ = true; }

  void flush(Time from, Time to);
  void measure(Time time, bool on);

  [[nodiscard]] bool calls_mpi() const { return calls_mpi_; }
  [[nodiscard]] std::optional<Time> first_event() const { return first_; }
  [[nodiscard]] Time last_event() const { return last_; }
  [[nodiscard]] std::optional<Time> initialised() const { return initialised_; }
  [[nodiscard]] std::optional<Time> finalised() const { return finalised_; }

  // The thread computes from `start` to its first call, and from its last call to `end` if given.
  std::vector<Draft> finish(Time start, std::optional<Time> end);

 private:
  struct OpenCall {
    CallClass kind;
    uint32_t call;
    const std::string* function;
    Time entered;
    size_t first_draft;
  };

  [[nodiscard]] Time net(Time from, Time to) const;
  void add_pause(Time duration);
  void account_for_silence(const OpenCall& call, Time duration);
  void seal(const OpenCall& call, Time compute);

  uint32_t edge_call_;
  Omissions& omissions_;
  std::vector<Draft> drafts_;
  std::optional<OpenCall> open_;
  bool unmodelled_ = false;
  bool polling_ = false;
  bool calls_mpi_ = false;
  std::vector<std::pair<Time, Time>> flushes_;
  std::optional<Time> first_, initialised_, finalised_, switched_off_;
  Time last_{};
  Time returned_{};
};

}  // namespace foretrace
