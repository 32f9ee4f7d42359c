// Turns the outcome of a shortened run into that of the whole run, which is `repeats` times as
// long. Times and counts are multiplied, so each call and transfer stands for that many.
#pragma once

#include <cmath>

#include "replay/history/outcome.h"

namespace foretrace {

inline void repeat(Outcome& outcome, double repeats) {
  const auto times = [&](auto&... each) { ((each = scaled(each, repeats)), ...); };
  const auto counts = [&](auto&... each) { ((each = repeated(each, repeats)), ...); };
  const auto sums = [&](auto&... each) { ((each *= repeats), ...); };
  outcome.repeats = repeats;
  times(outcome.length);
  if (outcome.free_length) times(*outcome.free_length);
  counts(outcome.messages, outcome.bytes, outcome.file_bytes, outcome.transfers);
  sums(outcome.hops, outcome.hop_bytes, outcome.compute_s, outcome.transfer_s, outcome.waiting_s);
  ThreadTimes& threads = outcome.threads;
  for (std::vector<double>* column : {&outcome.call_ps, &threads.compute_s, &threads.transfer_s,
                                      &threads.waiting_s, &threads.end_s}) {
    for (double& each : *column) sums(each);
  }
  for (auto& [basis, picoseconds] : outcome.collective_ps) sums(picoseconds);
  for (LoggedTransfer& each : outcome.log) times(each.posted, each.started, each.arrived);
  for (ThreadHistory& own : outcome.history) {
    times(own.thread.start);
    for (Visit& visit : own.visits) times(visit.entered, visit.left);
    for (Wait& wait : own.waits) times(wait.from, wait.to);
    for (Release& release : own.releases) times(release.at, release.cause.time);
  }
}

}  // namespace foretrace
