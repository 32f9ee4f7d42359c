// Splits each stream's time into compute, transfer and waiting, once the replay is over.
#pragma once

#include <algorithm>
#include <span>

#include "replay/core/source.h"
#include "replay/mpi/actor.h"
#include "replay/result/outcome.h"

namespace foretrace {

// A stream that starts late or ends early counts that time as waiting.
inline void sum_up(std::span<const Actor> streams, const Source& source, Outcome& outcome) {
  for (const Actor& actor : streams) outcome.length = std::max(outcome.length, actor.clock);
  StreamTimes& times = outcome.streams;
  double ranks = 0;
  for (const Actor& actor : streams) {
    const bool first_of_rank = times.rank.empty() || times.rank.back() != actor.rank;
    times.rank.push_back(actor.rank);
    times.thread.push_back(source.streams()[actor.stream].thread);
    times.compute_s.push_back(to_seconds(actor.compute));
    times.transfer_s.push_back(to_seconds(actor.clock - actor.compute - actor.waiting));
    times.waiting_s.push_back(to_seconds(actor.waiting + outcome.length - actor.clock));
    times.end_s.push_back(to_seconds(actor.clock));
    if (!first_of_rank) continue;
    ++ranks;
    outcome.compute_s += (times.compute_s.back() - outcome.compute_s) / ranks;
    outcome.transfer_s += (times.transfer_s.back() - outcome.transfer_s) / ranks;
    outcome.waiting_s += (times.waiting_s.back() - outcome.waiting_s) / ranks;
  }
}

}  // namespace foretrace
