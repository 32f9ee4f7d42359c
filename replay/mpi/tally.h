// What a replay has counted, in a form in which the shards of a replay add up to the same bits.
#pragma once

#include <map>
#include <vector>

#include "replay/history/thread_totals.h"
#include "replay/mpi/hop_totals.h"
#include "replay/mpi/nondeterminism.h"
#include "replay/mpi/stalls.h"
#include "replay/support/mail.h"

namespace foretrace {

struct Tally {
  struct Sums {
    uint64_t messages = 0;
    Bytes bytes = 0;
    Bytes file_bytes = 0;
    HopTotals hops;
    Unmatched unmatched;
    Doubts doubts;
  };

  Sums sums;
  std::vector<Wide> call_ps;
  std::map<Basis, Wide> collective_ps;
  std::vector<ThreadTotals> threads;

  // `numbers` are those that the shard's threads have in the whole job.
  void send(std::span<const uint32_t> numbers, Mail& mail) const {
    mail.put(sums, call_ps.size(), collective_ps.size(), threads.size());
    for (const Wide time : call_ps) mail.put(time);
    for (const auto& [basis, time] : collective_ps) mail.put(basis, time);
    for (size_t nth = 0; nth < threads.size(); ++nth) mail.put(numbers[nth], threads[nth]);
  }

  // Adds what a shard has sent. `threads` must have room for all of the job's.
  void add(Mail& mail) {
    const auto other = mail.take<Sums>();
    sums.messages += other.messages;
    add_bytes(sums.bytes, other.bytes);
    add_bytes(sums.file_bytes, other.file_bytes);
    sums.hops += other.hops;
    sums.unmatched += other.unmatched;
    sums.doubts += other.doubts;
    const auto [calls, bases, its_threads] = mail.take<std::array<size_t, 3>>();
    call_ps.resize(std::max(call_ps.size(), calls));
    for (size_t call = 0; call < calls; ++call) call_ps[call] += mail.take<Wide>();
    for (size_t nth = 0; nth < bases; ++nth) {
      Wide& time = collective_ps[mail.take<Basis>()];
      time += mail.take<Wide>();
    }
    for (size_t nth = 0; nth < its_threads; ++nth) {
      ThreadTotals& totals = threads[mail.take<uint32_t>()];
      totals = mail.take<ThreadTotals>();
    }
  }

  void write(const OpReader& reader, Outcome& outcome) const {
    outcome.messages = sums.messages;
    outcome.bytes = sums.bytes;
    outcome.file_bytes = sums.file_bytes;
    sum_up(threads, reader, outcome);
    sums.hops.write(outcome);
    for (const Wide time : call_ps) outcome.call_ps.push_back(static_cast<double>(time));
    for (const auto& [basis, time] : collective_ps)
      outcome.collective_ps[basis] = static_cast<double>(time);
    sums.unmatched.warn(outcome.warnings);
    sums.doubts.warn(outcome);
  }
};

}  // namespace foretrace
