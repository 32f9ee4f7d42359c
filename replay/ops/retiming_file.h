// Keeps compute intervals in a file of the cache folder.
#pragma once

#include <string>

#include "replay/ops/retiming.h"
#include "replay/support/cached_file.h"

namespace foretrace {

struct RetimingIndex {
  std::vector<Extent> threads;

  FORETRACE_FIELDS(threads)
};

inline void write_intervals(const Retiming& retiming, const std::string& path) {
  CachedFileWriter file(path);
  RetimingIndex index;
  Packer section;
  for (const std::vector<Time>& own : retiming.intervals) {
    check_interrupt();
    section(own);
    index.threads.push_back(file.append(section));
  }
  file.finish(index);
}

inline Retiming read_intervals(const std::string& path) {
  const CachedFile file(path);
  const auto index = file.index<RetimingIndex>();
  Retiming retiming;
  retiming.intervals.resize(index.threads.size());
  in_parallel(index.threads.size(),
              [&](size_t nth) { file.section(index.threads[nth])(retiming.intervals[nth]); });
  return retiming;
}

}  // namespace foretrace
