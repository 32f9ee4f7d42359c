// The file of an imported trace: the packed operations of each thread, and an index.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "replay/ops/communicators.h"
#include "replay/ops/op_reader.h"
#include "replay/ops/regions.h"
#include "replay/support/cached_file.h"
#include "replay/support/notice.h"

namespace foretrace {

struct Counts {
  // These times are summed over the first thread of each rank. Picoseconds could overflow.
  uint64_t compute_ns = 0;
  uint64_t accelerated_ns = 0;
  uint64_t messages = 0;
  Bytes bytes = 0;
  Bytes largest_send = 0;
  uint64_t accesses = 0;
  Bytes access_bytes = 0;
  bool has_choices = false;
  std::vector<uint64_t> collectives = std::vector<uint64_t>(kCollectiveNames.size());

  FORETRACE_FIELDS(compute_ns, accelerated_ns, messages, bytes, largest_send, accesses,
                   access_bytes, has_choices, collectives)
};

struct TraceSummary {
  std::string creator;
  Rank ranks = 0;
  Time start{};  // when the whole run starts, on the importer's clock
  // When the imported part starts, on the importer's clock. This is meaningful only if the part is
  // one contiguous time range (is_one_stretch).
  Time part_start{};
  bool is_one_stretch = true;
  Time whole_duration{};
  Time recorded_by_all{};  // less than whole_duration if some ranks end early
  // `duration` and `counts` cover only the imported part of the run.
  Time duration{};
  Counts counts;
  bool is_switched = false;  // whether MPI_Pcontrol calls select the imported part
  std::vector<Notice> warnings;
  std::vector<std::string> obstacles;

  FORETRACE_FIELDS(creator, ranks, start, part_start, is_one_stretch, whole_duration,
                   recorded_by_all, duration, counts, is_switched, warnings, obstacles)
};

// The totals of one call, summed over all threads.
struct CallTotals {
  uint64_t visits = 0;
  uint64_t measured_ns = 0;
  Bytes bytes = 0;

  FORETRACE_FIELDS(visits, measured_ns, bytes)
};

struct OpFileIndex {
  TraceSummary summary;
  std::vector<Thread> threads;
  std::vector<Extent> extents;
  // Each thread's section of measured times. It holds two times for each call: the gap since the
  // previous call, and the duration.
  std::vector<Extent> measured;
  std::vector<CallName> calls;
  std::vector<CallTotals> call_totals;
  std::vector<std::vector<Rank>> groups;
  std::vector<Communicator> communicators;
  std::vector<RegionProfile> regions;
  std::vector<uint32_t> shared_groups;  // the groups whose ranks share an RMA window's memory

  FORETRACE_FIELDS(summary, threads, extents, measured, calls, call_totals, groups, communicators,
                   regions, shared_groups)
};

void pack(const Op& op, Packer& out);
// Reads the next operation into `op`, and returns false if there is none. A collective's per-peer
// sizes are stored in `peers`.
bool unpack(Unpacker& from, Op& op, std::vector<PeerBytes>& peers);

class OpFile final : public Ops {
 public:
  explicit OpFile(const std::string& path) : file_(path), index_(file_.index<OpFileIndex>()) {}

  [[nodiscard]] const OpFileIndex& index() const { return index_; }
  [[nodiscard]] const std::vector<CallName>& calls() const override { return index().calls; }
  [[nodiscard]] bool has_choices() const override { return index_.summary.counts.has_choices; }
  [[nodiscard]] Bytes largest_send() const override { return index_.summary.counts.largest_send; }
  [[nodiscard]] std::unique_ptr<OpReader> read() const override;
  // Returns a cursor over the thread's measured times, in the format of OpFileIndex::measured.
  [[nodiscard]] Unpacker measured(uint32_t thread) const {
    return Unpacker(file_.section(index_.measured.at(thread)));
  }
  // Returns the wall-clock time before each of the thread's calls, not clipped to the imported
  // part.
  [[nodiscard]] std::vector<Time> measured_gaps(uint32_t thread) const;
  void copy_measured(uint32_t thread, Packer& out) const;

 private:
  CachedFile file_;
  OpFileIndex index_;
};

}  // namespace foretrace
