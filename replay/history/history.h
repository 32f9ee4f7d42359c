// The timeline of a replay or of a recorded run: what each thread did when, and what it waited for.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "replay/ops/op_reader.h"
#include "replay/support/pool.h"

namespace foretrace {

// One execution of an MPI call. The thread computes between consecutive visits.
struct Visit {
  Time entered;
  Time left;
  uint32_t call;
};

// A point in time inside one MPI call (`visit`) of one thread.
struct Moment {
  uint32_t thread = kNone;
  uint32_t visit = 0;
  Time time{};
};

// Why a thread was idle. kLateStart is the time before a thread's first call and kEarlyEnd the time
// after its last call, so no Wait has these two kinds.
enum class WaitKind : uint8_t {
  kLateSender,
  kLateReceiver,
  kCollective,
  kOneSided,
  kThread,
  kLateStart,
  kEarlyEnd
};
inline constexpr auto kWaitNames =
    std::to_array<std::string_view>({"late sender", "late receiver", "collective", "one-sided",
                                     "thread", "late start", "early end"});

// An interval in which a thread waited inside a call for a partner that was not ready.
struct Wait {
  Time from;
  Time to;
  uint32_t visit;
  WaitKind kind;
  uint32_t partner_thread;  // kNone if the partner is not known
  uint32_t partner_visit;
};

// A dependency: the thread could not proceed before `at`, because of something that began at
// `cause`.
struct Release {
  Time at;
  uint32_t visit;
  Moment cause;
};

// A point-to-point message of the application. `visit` is the call that completed its receive.
struct Receipt {
  uint32_t visit;
  uint32_t sender_thread;
  uint32_t sender_visit;
};

// The timeline of one thread. Each list is sorted by time.
struct ThreadHistory {
  Thread thread;
  std::vector<Visit> visits;
  std::vector<Wait> waits;
  std::vector<Release> releases;
  std::vector<Receipt> receipts;

  // Returns the time at which the compute interval before this visit began.
  [[nodiscard]] Time before(size_t visit) const {
    return visit > 0 ? visits[visit - 1].left : thread.start;
  }
  [[nodiscard]] Time end() const { return before(visits.size()); }
};

using History = std::vector<ThreadHistory>;

}  // namespace foretrace
