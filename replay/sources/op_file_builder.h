// Writes an OpFile rank by rank, so that only one rank's events are in memory at a time.
#pragma once

#include <span>
#include <string>

#include "replay/sources/op_file.h"
#include "replay/sources/timeline.h"

namespace foretrace {

class OpFileBuilder {
 public:
  OpFileBuilder(const std::string& path, Omissions& omissions)
      : file_(path), omissions_(omissions) {}

  // `threads` has the rank's main thread first.
  void add_rank(std::span<Timeline> threads);
  // For the importer to fill in its calls and communicators.
  OpFileIndex& index() { return index_; }
  void finish();

 private:
  void write(const DraftStream& thread, bool is_first);

  CachedFileWriter file_;
  Omissions& omissions_;
  OpFileIndex index_;
  Packer packer_;
  Time first_start_ = kNever;
  Time last_end_ = Time::min();
};

}  // namespace foretrace
