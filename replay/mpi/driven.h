// Non-blocking collectives in an MPI that makes progress only inside its calls.
//
// The stream that started one drives it: in any call, it finishes each round whose messages are
// complete and posts the next, in its own time. What is complete by then is known only once time
// has got there, so such a stream waits for an alarm before it leaves a call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "replay/mpi/actor.h"

namespace foretrace {

// When all that the actor awaits is complete; kNever while that is not known.
inline Time complete_at(const Actor& actor, const Messages& messages) {
  if (actor.missing > 0) return kNever;
  Time last{};
  for (const Request request : actor.awaited)
    last = std::max(last, messages[request.message].ends[request.side].done);
  return last;
}

// Those of one stream.
struct Driven {
  std::vector<uint32_t> collectives;  // as they were started
  // Since when the stream has waited for what its call needs, if it does.
  Time waits_from = kNever;

  // When the first round is complete, and whose it is.
  [[nodiscard]] std::pair<Time, uint32_t> next(const auto& complete_at) const {
    std::pair first(kNever, kNone);
    for (const uint32_t id : collectives) {
      if (const Time time = complete_at(id); time < first.first) first = {time, id};
    }
    return first;
  }
};

}  // namespace foretrace
