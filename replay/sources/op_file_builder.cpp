#include "replay/sources/op_file_builder.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "replay/sources/resolve.h"

namespace foretrace {
namespace {

// A rank runs from leaving MPI_Init to entering MPI_Finalize, or else from and to its outer events.
struct Lifetime {
  std::optional<Time> initialised, finalised;
  Time first = kNever;
  Time last = Time::min();

  explicit Lifetime(std::span<const Timeline> threads) {
    for (const Timeline& thread : threads) {
      if (!initialised) initialised = thread.initialised();
      if (!finalised) finalised = thread.finalised();
      if (const auto event = thread.first_event()) {
        first = std::min(first, *event);
        last = std::max(last, thread.last_event());
      }
    }
  }
};

}  // namespace

void OpFileBuilder::add_rank(std::span<Timeline> threads) {
  const Rank rank = index_.summary.ranks++;
  const Lifetime life(threads);
  if (life.first == kNever) return;
  const Time start = life.initialised.value_or(life.first);
  first_start_ = std::min(first_start_, start);
  last_end_ = std::max(last_end_, life.finalised.value_or(life.last));

  const bool calls_mpi = std::ranges::any_of(threads, &Timeline::calls_mpi);
  std::vector<DraftStream> streams;
  for (uint32_t thread = 0; thread < threads.size(); ++thread) {
    if (calls_mpi ? !threads[thread].calls_mpi() : thread > 0) continue;
    const bool runs_to_end = streams.empty() && !life.finalised;
    streams.push_back(
        {{rank, thread, start},
         threads[thread].finish(start, runs_to_end ? std::optional(life.last) : std::nullopt)});
  }
  if (life.initialised && !life.finalised) ++omissions_.unfinished_ranks;
  if (streams.size() > 1) ++omissions_.threaded_ranks;
  resolve(streams, omissions_);
  for (const DraftStream& stream : streams) write(stream, &stream == streams.data());
}

void OpFileBuilder::write(const DraftStream& thread, bool is_first) {
  TraceSummary& summary = index_.summary;
  for (const Draft& draft : thread.drafts) {
    const Op& op = draft.op;
    if (op.starts_call && is_first) summary.compute_ns += op.compute / std::chrono::nanoseconds(1);
    if (op.kind == OpKind::kSend) {
      ++summary.messages;
      summary.bytes += op.bytes;
    } else if (op.kind == OpKind::kCollective) {
      ++summary.collectives[static_cast<size_t>(op.collective)];
    }
    pack(op, packer_);
  }
  index_.streams.push_back(thread.stream);
  index_.extents.push_back(file_.append(packer_));
}

void OpFileBuilder::finish() {
  TraceSummary& summary = index_.summary;
  for (Stream& stream : index_.streams) stream.start -= first_start_;
  if (!index_.streams.empty()) summary.duration = std::max(last_end_ - first_start_, Time{});
  summary.warnings = omissions_.warnings(to_seconds(summary.duration) * summary.ranks);
  file_.finish(index_);
}

}  // namespace foretrace
