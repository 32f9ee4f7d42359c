// What an import had to leave out or estimate. Each count becomes a warning.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "replay/core/units.h"

namespace foretrace {

struct Tally {
  uint64_t count = 0;
  double seconds = 0;

  void add(Time more) {
    ++count;
    seconds += to_seconds(more);
  }
};

struct Omissions {
  std::map<std::string, Tally> unmodelled;  // by function
  Tally silent_calls;                       // long ones that should have left a record
  Tally polling;
  Tally flushes;
  Tally measurement_off;
  uint64_t records_outside_calls = 0;
  uint64_t completions_without_start = 0;
  uint64_t starts_without_completion = 0;
  uint64_t uneven_collectives = 0;
  uint64_t guessed_in_place = 0;
  uint64_t threaded_ranks = 0;
  uint64_t unfinished_ranks = 0;
  uint64_t accelerators = 0;

  // `rank_seconds` is the run's duration times its ranks.
  [[nodiscard]] std::vector<std::string> warnings(double rank_seconds) const;
};

}  // namespace foretrace
