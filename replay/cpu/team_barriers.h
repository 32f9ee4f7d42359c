// Counts how often the threads of an OpenMP team wait for each other.
//
// A parallel region has a barrier at each end. A thread that runs a region's body without having
// forked it was woken for it. So a nested region, which the forking thread runs alone, counts as
// nothing. The bodies are known by the names that GCC and Clang give them. A stripped binary shows
// only the forks, which then count in their place.
//
// Left out: barriers inside a region, if the code is from the pass; other kinds of threads; and
// waking threads that sleep.
#pragma once

#include <vector>

#include "replay/memory/profile.h"

namespace foretrace {

class TeamBarriers {
 public:
  explicit TeamBarriers(const Program& program);

  [[nodiscard]] double count(const Interval& interval) const;

 private:
  enum class Starts : uint8_t { kNothing, kBody, kFork, kBarrier };
  static Starts kind_of(std::string_view function);

  std::vector<Starts> blocks_;
};

}  // namespace foretrace
