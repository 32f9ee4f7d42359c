// Cuts a long vector into segments, and runs a schedule on one segment after another. A rank passes
// on each segment as soon as it has it, so the levels of a tree work at the same time.
#pragma once

#include <algorithm>

#include "replay/mpi/collectives/schedule.h"

namespace foretrace::collectives {

inline uint32_t segments_of(const Call& call, Bytes segment, Bytes most) {
  return std::clamp<Bytes>((call.sizes->all_bytes() + segment - 1) / segment, 1, most);
}

// Every message of `Step` must carry the whole vector. A vector of more than `Most` segments gets
// longer ones, which bounds the number of messages in a replay.
template <const Schedule& Step, Bytes Segment, Bytes Most = 32>
inline constexpr Schedule kInSegments{
    [](const Call& call) { return segments_of(call, Segment, Most) * Step.rounds(call); },
    [](const Call& call, uint32_t number, Round& round) {
      const uint32_t each = Step.rounds(call);
      Step.fill(call, number % each, round);
      for (Round::Send& send : round.sends)
        send.parts = {number / each, 1, segments_of(call, Segment, Most)};
    }};

}  // namespace foretrace::collectives
