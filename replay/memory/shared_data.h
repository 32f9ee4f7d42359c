// Estimates how much of their data neighbouring threads have in common. A cache that they share
// holds such data only once.
//
// For a group of threads, the *overlap* is the sum of their footprints over the footprint of all of
// them together. It is 1 if they share nothing, and their number if they share everything. A rank's
// first thread is left out, because it often initialises data that only the others work on.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "replay/memory/lines.h"
#include "replay/memory/thread_profile.h"

namespace foretrace {

inline Footprint sampled_footprint(MemoryReader& trace, unsigned line_bits) {
  constexpr unsigned kShift = 4;
  Footprint footprint(line_bits);
  if (trace.has_samples()) {
    footprint.add(trace.samples(line_bits));
    return footprint;
  }
  for (size_t nth = 0; nth < trace.excerpts(); ++nth) {
    each_reference(trace.program(), trace.excerpt(nth), line_bits,
                   [&](uint32_t /*site*/, uint64_t line, uint64_t /*bytes*/) {
                     if (memory_trace::is_sampled(line, line_bits, kShift)) footprint.add(line);
                   });
  }
  return footprint;
}

// Returns the mean overlap of groups of 2, 4, 8, ... consecutive threads of a rank, up to all.
inline std::vector<uint64_t> overlap_percents(std::span<const std::string> traces, Program& program,
                                              unsigned line_bits) {
  if (traces.size() < 3) return {};
  struct Group {
    Footprint together;
    double apart;
  };
  std::vector<Group> groups;
  for (const std::string& path : traces.subspan(1)) {
    MemoryReader trace(path, program);
    Footprint own = sampled_footprint(trace, line_bits);
    const auto lines = static_cast<double>(own.lines());
    groups.push_back({std::move(own), lines});
  }
  std::vector<uint64_t> overlaps;
  while (groups.size() > 1) {
    double apart = 1;
    double together = 1;
    for (size_t first = 0; first + 1 < groups.size(); first += 2) {
      groups[first].together.add(groups[first + 1].together);
      apart += groups[first].apart += groups[first + 1].apart;
      together += static_cast<double>(groups[first].together.lines());
    }
    for (size_t nth = 1; 2 * nth < groups.size(); ++nth) groups[nth] = std::move(groups[2 * nth]);
    groups.erase(groups.begin() + std::ssize(groups) - std::ssize(groups) / 2, groups.end());
    overlaps.push_back(std::lround(100 * std::max(apart / together, 1.0)));
  }
  return overlaps;
}

}  // namespace foretrace
