// A recording's profile for one cache-line size holds the reuse distances of each thread and access
// site, and the block counts of each compute interval.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "replay/memory/thread_profile.h"
#include "replay/support/cached_file.h"
#include "replay/support/interrupt.h"
#include "replay/support/packing.h"

namespace foretrace {

// Holds the block counts and page faults of one thread in one compute interval.
struct Work {
  uint32_t thread = 0;
  std::vector<Count> records;  // execution counts, keyed by `block << 1 | taken`
  uint64_t faults = 0;

  FORETRACE_FIELDS(thread, records, faults)
};

struct Interval {
  uint32_t caller = 0;
  // The interval comes after one MPI call site and before another. Call site 0, whose name is
  // empty, stands for the program's start or end.
  uint32_t after = 0;
  uint32_t before = 0;
  std::vector<Work> threads;
  // The interval spent these times outside and inside the recorder during the memory run. Both are
  // 0 if the trace has no times.
  uint64_t program_ns = 0;
  uint64_t recorder_ns = 0;

  FORETRACE_FIELDS(caller, after, before, threads, program_ns, recorder_ns)
};

struct ThreadId {
  Rank rank = 0;
  uint32_t number = 0;

  auto operator<=>(const ThreadId&) const = default;
  FORETRACE_FIELDS(rank, number)
};

struct RankProfile {
  Extent intervals;
  std::vector<Extent> threads;
  // The thread whose reuse distances stand for each thread's. It may be that thread itself.
  std::vector<ThreadId> like;
  uint64_t distinct_lines = 0;
  std::vector<uint64_t> overlap_percents;  // see shared_data.h

  // Returns the overlap of so many neighbouring threads. Between the measured sizes of groups, it
  // grows in proportion.
  [[nodiscard]] double overlap(uint64_t neighbours) const {
    const auto of_level = [&](size_t level) {
      level = std::min(level, overlap_percents.size());
      return level == 0 ? 1 : static_cast<double>(overlap_percents[level - 1]) / 100;
    };
    const size_t level = std::bit_width(neighbours) - 1;
    const double beyond = std::ldexp(static_cast<double>(neighbours), -static_cast<int>(level)) - 1;
    return std::lerp(of_level(level), of_level(level + 1), beyond);
  }
  FORETRACE_FIELDS(intervals, threads, like, distinct_lines, overlap_percents)
};

struct ProfileIndex {
  unsigned line_bits = 0;
  std::vector<std::string> modules;
  std::vector<std::string> sites;
  std::vector<RankProfile> ranks;
  std::vector<Count> records;  // block execution counts, summed over threads and ranks
  uint64_t lost_words = 0;
  bool is_estimate = false;

  FORETRACE_FIELDS(line_bits, modules, sites, ranks, records, lost_words, is_estimate)
};

class Profile {
 public:
  // Lists each rank's trace files, starting with the file of the rank's first thread.
  using Traces = std::vector<std::vector<std::string>>;

  // With `shares`, a thread that is like an earlier one (likeness.h) gets block counts but no
  // sites, and adds nothing to its rank's distinct lines. That is all that a compute model needs.
  static void build(const Traces& traces, uint64_t line_bytes, bool shares,
                    const std::string& path);
  // Builds the same profile for another line size, which is quicker than starting anew.
  void build_for(uint64_t line_bytes, const std::string& path) const;
  Profile(Traces traces, const std::string& path);

  [[nodiscard]] const ProfileIndex& index() const { return index_; }
  [[nodiscard]] const Program& program() const { return *program_; }
  // Returns the rank's compute intervals, grouped by MPI-calling thread and in the order they ran.
  [[nodiscard]] std::vector<Interval> intervals(Rank rank) const;
  // Visits the same intervals without holding them all, of which polling makes millions.
  template <class Visit>
  void each_interval(Rank rank, const Visit& visit) const {
    Interval interval;
    InterruptPoll poll;
    for (Unpacker from = file_.section(index_.ranks.at(rank).intervals); !from.at_end(); poll()) {
      from(interval);
      visit(interval);
    }
  }
  [[nodiscard]] ThreadProfile thread(Rank rank, uint32_t thread) const;
  [[nodiscard]] std::unique_ptr<MemoryReader> trace(Rank rank, uint32_t thread) const {
    return std::make_unique<MemoryReader>(traces_.at(rank).at(thread), *program_);
  }
  // Returns the block's hooks::Block::identity, adjusted to be unique among the blocks that ran.
  [[nodiscard]] uint64_t identity(uint32_t block) const { return identities_[block]; }

  [[nodiscard]] ThreadId like(Rank rank, uint32_t thread) const {
    return index_.ranks.at(rank).like.at(thread);
  }
  // Returns the threads that stand for themselves.
  [[nodiscard]] std::vector<ThreadId> distinct_threads() const;

  template <class Visit>
  void each_thread(const Visit& visit) const {
    for (Rank rank = 0; rank < index_.ranks.size(); ++rank) {
      for (uint32_t nth = 0; nth < index_.ranks[rank].threads.size(); ++nth) {
        check_interrupt();
        visit(rank, nth);
      }
    }
  }

 private:
  Traces traces_;
  CachedFile file_;
  ProfileIndex index_;
  std::unique_ptr<Program> program_ = std::make_unique<Program>();
  std::vector<uint64_t> identities_;
};

}  // namespace foretrace
