// Sums up a replay, in ways that do not depend on the order in which things were counted.
#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include "replay/core/interrupt.h"
#include "replay/core/source.h"
#include "replay/core/sum.h"
#include "replay/mpi/actor.h"
#include "replay/result/outcome.h"

namespace foretrace {

class HopTotals {
 public:
  // Few transfers take routes of several lengths, and integers are faster than a Sum.
  void add(double hops, Bytes bytes) {
    const auto whole = static_cast<int64_t>(hops);
    if (static_cast<double>(whole) != hops) [[unlikely]] {
      return add_mean(hops, bytes);
    }
    hops_ += whole;
    hop_bytes_ += Wide{static_cast<uint64_t>(whole)} * bytes;
  }

  void write(Outcome& outcome) const {
    outcome.hops = static_cast<double>(hops_) + mean_hops_.value();
    outcome.hop_bytes = static_cast<double>(hop_bytes_) + mean_hop_bytes_.value();
  }

 private:
  [[gnu::noinline]] void add_mean(double hops, Bytes bytes) {
    mean_hops_ += hops;
    mean_hop_bytes_ += hops * static_cast<double>(bytes);
  }

  int64_t hops_ = 0;
  Wide hop_bytes_ = 0;
  Sum mean_hops_;
  Sum mean_hop_bytes_;
};

inline void sort_by_posting(std::vector<LoggedTransfer>& log) {
  InterruptPoll poll;
  std::ranges::sort(log, [&](const LoggedTransfer& one, const LoggedTransfer& other) {
    poll();
    // Only the two ways of an access to the rank itself need the last two.
    return std::tie(one.posted, one.sender, one.order, one.arrived, one.bytes) <
           std::tie(other.posted, other.sender, other.order, other.arrived, other.bytes);
  });
}

// Splits each stream's time into compute, transfer and waiting. A stream that starts late or ends
// early counts that time as waiting.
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
