// Estimates how much of a running replay is done.
#pragma once

#include <algorithm>
#include <span>

#include "replay/mpi/actor.h"

namespace foretrace {

// Returns the mean over a sample of the threads. One operation may be most of a run, so the rounds
// and requests that it has completed count too.
inline double share_done(std::span<const Actor> threads, const OpReader& reader) {
  constexpr size_t kMostSampled = 61;
  const size_t sampled = std::min(threads.size(), kMostSampled);
  double sum = 0;
  double running = 0;
  for (size_t nth = 0; nth < sampled; ++nth) {
    const Actor& actor = threads[nth * threads.size() / sampled];
    // A workload's short or idle jobs and the storage nodes would make it look further on.
    if (actor.finished) continue;
    const auto [read, step] = reader.position(actor.id);
    const double missing = static_cast<double>(actor.missing) /
                           std::max({actor.awaited.size(), actor.missing, uint32_t{1}});
    const double left = actor.basis ? actor.collective.share_left(missing) : missing;
    sum += std::max(read - step * left, 0.0);
    ++running;
  }
  constexpr double kAlmost = 0.999;
  return running > 0 ? std::min(sum / running, kAlmost) : kAlmost;
}

}  // namespace foretrace
