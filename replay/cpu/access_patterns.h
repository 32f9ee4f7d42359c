// Finds the machine-independent behaviour in a thread's excerpts: which access sites a prefetcher
// can follow, and which branches are mispredicted.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "replay/memory/memory_reader.h"

namespace foretrace {

struct AccessPatterns {
  // These are shares of each site's accesses to cache lines that were not used recently.
  // `streaming` is the share whose line is next to a recently used line. Among the remaining
  // accesses, `striding` is the share that repeats the site's last stride.
  std::vector<double> streaming;
  std::vector<double> striding;
  // Among the streaming accesses, this share is to the first 128 lines of a stream. A stream goes
  // on across a gap of a few lines.
  std::vector<double> starting;
  // For each basic block, this is the share of its executions that end in a branch misprediction.
  std::vector<double> mispredicted;
};

// `also` gets each excerpt's records too, so that they are decoded only once.
AccessPatterns find_access_patterns(MemoryReader& trace, std::span<const size_t> excerpts,
                                    unsigned line_bits,
                                    const std::function<void(std::span<const uint64_t>)>& also);

}  // namespace foretrace
