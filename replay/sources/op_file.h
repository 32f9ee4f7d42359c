// An imported trace: packed operation streams, and an index.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "replay/core/cached_file.h"
#include "replay/core/source.h"

namespace foretrace {

struct TraceSummary {
  std::string creator;
  Rank ranks = 0;
  Time duration{};
  // Summed over the first stream of each rank, which is too much for picoseconds.
  uint64_t compute_ns = 0;
  uint64_t messages = 0;
  Bytes bytes = 0;
  std::vector<uint64_t> collectives = std::vector<uint64_t>(kCollectiveNames.size());
  std::vector<std::string> warnings;

  static auto fields(auto& self) {
    return std::tie(self.creator, self.ranks, self.duration, self.compute_ns, self.messages,
                    self.bytes, self.collectives, self.warnings);
  }
};

struct OpFileIndex {
  TraceSummary summary;
  std::vector<Stream> streams;
  std::vector<Extent> extents;
  std::vector<CallName> calls;
  std::vector<std::vector<Rank>> groups;
  std::vector<uint32_t> group_of_communicator;

  static auto fields(auto& self) {
    return std::tie(self.summary, self.streams, self.extents, self.calls, self.groups,
                    self.group_of_communicator);
  }
};

void pack(const Op& op, Packer& out);

class OpFile {
 public:
  explicit OpFile(const std::string& path) : file_(path), index_(file_.index<OpFileIndex>()) {}

  [[nodiscard]] const OpFileIndex& index() const { return index_; }
  // Reads the streams from their start. This file must outlive it.
  [[nodiscard]] std::unique_ptr<Source> source() const;

 private:
  CachedFile file_;
  OpFileIndex index_;
};

}  // namespace foretrace
