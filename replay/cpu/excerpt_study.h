// What the `overlap` model learns from a thread's excerpts. Little of it depends on the machine, so
// it is kept for all the replays of a recording: those of its range, its findings and its sweeps.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "replay/cpu/access_patterns.h"
#include "replay/memory/misses.h"
#include "replay/memory/profile.h"

namespace foretrace {

// A block that matters is timed on at least this many runs, if the excerpts have them.
inline constexpr unsigned kEnoughRuns = 32;

class ExcerptStudy {
 public:
  ExcerptStudy(const Profile& profile, ThreadId thread, size_t most_excerpts);

  // Returns the conflict misses in these caches.
  const BySite& conflicts(std::span<const CacheShape> caches);

  AccessPatterns patterns;
  // The records that the core runs: slices from all over the run, and short ones wherever a block
  // that matters has had few runs.
  std::vector<std::vector<uint64_t>> slices;
  std::vector<std::vector<uint64_t>> rare_slices;
  // Whether each block does so little of the thread's work that a rough cost is enough.
  std::vector<bool> is_minor;

 private:
  const Profile& profile_;
  ThreadId thread_;
  std::vector<size_t> simulated_;  // the excerpts that show the conflicts
  std::map<std::vector<uint64_t>, BySite> conflicts_;
};

// The studies of one profile's threads. Different threads may be studied at the same time.
class ExcerptStudies {
 public:
  explicit ExcerptStudies(const Profile& profile);
  ExcerptStudy& of(ThreadId thread);

 private:
  const Profile& profile_;
  size_t excerpts_per_thread_;
  std::mutex mutex_;
  std::map<ThreadId, std::unique_ptr<ExcerptStudy>> studies_;
};

}  // namespace foretrace
