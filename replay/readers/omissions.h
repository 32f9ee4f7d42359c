// Counts what the import of a trace had to leave out or estimate. Each count becomes a warning.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "replay/support/notice.h"
#include "replay/support/packing.h"

namespace foretrace {

// Returns the count followed by `one` or `many`, such as "1 rank has" or "2 ranks have".
inline std::string count_phrase(uint64_t count, const char* one, const char* many) {
  return concat(count, " ", count == 1 ? one : many);
}

struct CountedTime {
  uint64_t count = 0;
  double seconds = 0;

  void add(Time more, uint64_t times = 1) {
    count += times;
    seconds += to_seconds(more);
  }
  void operator+=(const CountedTime& other) {
    count += other.count;
    seconds += other.seconds;
  }
};

struct Unpartnered {
  uint64_t count = 0;
  std::string example;

  void add(Rank from, Rank to, int64_t surplus) {
    if (count == 0) example = concat("such as one from rank ", from, " to rank ", to);
    count += static_cast<uint64_t>(surplus < 0 ? -surplus : surplus);
  }
};

struct Omissions {
  // The reasons, if any, why the trace cannot be replayed.
  std::vector<std::string> obstacles;
  // Warnings that only the reader of one trace format can give.
  std::vector<Notice> remarks;
  Unpartnered unreceived, unsent;
  std::map<std::string, CountedTime> unmodelled;  // by the name of the MPI function
  // Long calls that should have left a record, but did not.
  CountedTime silent_calls;
  // Waits that complete modelled requests, and perhaps unmodelled requests too.
  CountedTime mixed_waits;
  CountedTime polling;
  double polling_gaps_s = 0;
  CountedTime files;
  Bytes file_bytes = 0;
  CountedTime flushes;
  CountedTime measurement_off;
  uint64_t records_outside_calls = 0;
  uint64_t completions_without_start = 0;
  uint64_t starts_without_completion = 0;
  uint64_t uneven_collectives = 0;
  uint64_t estimated_matrices = 0;
  uint64_t guessed_receives = 0;
  uint64_t unknown_send_modes = 0;
  uint64_t guessed_in_place = 0;
  uint64_t threaded_ranks = 0;
  uint64_t unfinished_ranks = 0;
  uint64_t unfinished_accesses = 0;
  uint64_t accumulates_in_elements = 0;
  uint64_t cut_through = 0;
  uint64_t accelerators = 0;
  double accelerated_s = 0;

  // The counts that reading a single rank can raise.
  FORETRACE_FIELDS(silent_calls, mixed_waits, polling, polling_gaps_s, files, file_bytes, flushes,
                   measurement_off, records_outside_calls, completions_without_start,
                   starts_without_completion, uneven_collectives, unknown_send_modes,
                   threaded_ranks, unfinished_ranks, unfinished_accesses, accumulates_in_elements)

  // Adds what was left out of one rank.
  void operator+=(const Omissions& rank) {
    [&]<size_t... kNth>(std::index_sequence<kNth...>) {
      ((std::get<kNth>(fields()) += std::get<kNth>(rank.fields())), ...);
    }(std::make_index_sequence<std::tuple_size_v<decltype(fields())>>());
    for (const auto& [function, tally] : rank.unmodelled) unmodelled[function] += tally;
  }

  // Returns the warnings for all counts. `rank_seconds` is the run's duration times its rank count.
  [[nodiscard]] std::vector<Notice> warnings(double rank_seconds, bool uses_cpu_clock) const;
};

}  // namespace foretrace
