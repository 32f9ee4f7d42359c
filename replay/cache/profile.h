// The reuse profile of a recording for one line size: by block, and by compute interval.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "replay/cache/histogram.h"
#include "replay/core/cached_file.h"

namespace foretrace {

// Summed over threads and ranks.
struct BlockProfile {
  std::string function;
  std::string file;
  uint32_t line = 0;
  uint32_t operations = 0, divisions = 0, flops = 0, untraced = 0;  // of one execution
  uint64_t executions = 0;
  std::vector<uint64_t> references_by_bin;

  static auto fields(auto& self) {
    return std::tie(self.function, self.file, self.line, self.operations, self.divisions,
                    self.flops, self.untraced, self.executions, self.references_by_bin);
  }
};

// What one thread did in one interval.
struct Work {
  std::vector<Count> executions;  // by block
  std::vector<Count> references;  // by bin
  uint64_t bytes = 0;

  static auto fields(auto& self) { return std::tie(self.executions, self.references, self.bytes); }
};

struct Interval {
  uint32_t stream = 0;
  // The call sites around it. Site 0, the empty name, is the program's start or end.
  uint32_t after = 0;
  uint32_t before = 0;
  std::vector<Work> threads;

  static auto fields(auto& self) {
    return std::tie(self.stream, self.after, self.before, self.threads);
  }
};

struct ProfileIndex {
  std::vector<BlockProfile> blocks;
  std::vector<std::string> sites;
  std::vector<Extent> ranks;
  uint64_t distinct_lines = 0;  // summed over ranks

  static auto fields(auto& self) {
    return std::tie(self.blocks, self.sites, self.ranks, self.distinct_lines);
  }
};

class Profile {
 public:
  // Writes the profile of `traces`, which has each rank's files, its first thread's first.
  static void build(const std::vector<std::vector<std::string>>& traces, uint64_t line_bytes,
                    const std::string& path);

  explicit Profile(const std::string& path) : file_(path), index_(file_.index<ProfileIndex>()) {}

  [[nodiscard]] const ProfileIndex& index() const { return index_; }
  // In the order that they ran, stream by stream.
  [[nodiscard]] std::vector<Interval> intervals(Rank rank) const {
    std::vector<Interval> found;
    file_.section(index_.ranks.at(rank))(found);
    return found;
  }

 private:
  CachedFile file_;
  ProfileIndex index_;
};

}  // namespace foretrace
