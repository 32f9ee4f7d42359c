// Writes an OpFile rank by rank, so that only a few ranks' events are in memory at a time.
#pragma once

#include <span>
#include <string>

#include "replay/ops/op_file.h"
#include "replay/readers/across_ranks.h"
#include "replay/readers/rank_drafts.h"
#include "replay/readers/totals.h"
#include "replay/readers/unpaired.h"
#include "replay/support/registry.h"

namespace foretrace {

class OpFileBuilder {
 public:
  OpFileBuilder(const std::string& path, Import& import);

  // Writes the operations of the next rank. `threads` starts with the rank's main thread, and
  // `accelerated` holds the intervals in which the rank's accelerators were busy.
  void add_rank(std::span<Timeline> threads, const Intervals& accelerated = {},
                const Insertions& insertions = {});
  // Writes a rank that was read with a copy of the import. `call_numbers` then gives the builder's
  // number of each of the copy's calls.
  void add_rank(RankDrafts& rank, std::span<const uint32_t> call_numbers = {});
  // Completes the file. Call it once, after the last rank.
  void finish();

 private:
  void count_for_call(uint32_t call, const Draft& draft);
  void write_ops(std::span<Draft> drafts, Rank rank, bool is_first_thread,
                 std::span<const uint32_t> call_numbers);
  void write(const Op& op, bool is_first_thread);
  void write_measured(const Drafts& drafts, Time origin);
  void measure_run();
  void settle_sizes(Op& op, Rank rank);
  void second_pass();

  std::string path_;
  CachedFileWriter file_;
  Import& import_;
  OpFileIndex index_;
  Packer packer_;
  AcrossRanks across_;
  Totals totals_;
  Unpaired unpaired_;
  Time first_start_ = kNever;
  Time last_end_ = Time::min();
  Time first_end_ = kNever;
  Time most_selected_{};
};

// A trace format that can be imported. Define a Registration<TraceFormat> to add a format.
struct TraceFormat {
  const char* name;
  const char* suffix;  // the lower-case suffix of the file that the user names
  // Writes the OpFile of the selected part of the trace in `files`.
  void (*import)(const std::vector<std::string>& files, const Selection& selection,
                 const std::string& op_file);
};

}  // namespace foretrace
