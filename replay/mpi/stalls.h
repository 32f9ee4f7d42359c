// Reports a replay that stalls while threads are still waiting, or that ends with unmatched
// messages.
#pragma once

#include <span>
#include <vector>

#include "replay/mpi/actor.h"
#include "replay/mpi/matching.h"
#include "replay/ops/op_reader.h"
#include "replay/support/notice.h"

namespace foretrace {

struct Deadlock : Error {
  using Error::Error;
};

// Throws Deadlock if any thread has not finished. The message names the waiting ranks, their calls
// and what they wait for.
void fail_on_deadlock(std::span<const Actor> threads, const OpReader& reader, Requests& requests);

// The unmatched messages of collectives and RMA epochs. The import has already reported the
// application's own unmatched messages.
struct Unmatched {
  uint64_t count = 0;
  std::array<Rank, 2> example{kNoRank, kNoRank};

  static Unmatched of(const Matching& matching);
  void operator+=(const Unmatched& other);
  void warn(std::vector<Notice>& warnings) const;
};

}  // namespace foretrace
