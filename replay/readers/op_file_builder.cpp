#include "replay/readers/op_file_builder.h"

#include <algorithm>
#include <filesystem>
#include <vector>

namespace foretrace {
namespace {

[[gnu::always_inline]] inline Bytes bytes_of(const Op& op) {
  if (const auto* send = op.as<SendOp>()) return send->bytes;
  if (const auto* access = op.as<AccessOp>()) return access->bytes + access->fetched;
  const auto* collective = op.as<CollectiveOp>();
  if (collective == nullptr) return 0;
  Bytes bytes = collective->bytes;
  for (const PeerBytes& run : collective->peers) add_bytes(bytes, run.count * run.bytes);
  return bytes;
}

}  // namespace

OpFileBuilder::OpFileBuilder(const std::string& path, Import& import)
    : path_(path),
      file_(path),
      import_(import),
      across_(import.can_switch_off || import.selection.window || !import.selection.region.empty()),
      totals_(import) {}

[[gnu::always_inline]] inline void OpFileBuilder::count_for_call(uint32_t call,
                                                                 const Draft& draft) {
  if (call >= index_.call_totals.size()) index_.call_totals.resize(call + 1);
  CallTotals& totals = index_.call_totals[call];
  const Op& op = draft.op;
  if (op.starts_call) {
    ++totals.visits;
    totals.measured_ns += std::chrono::round<std::chrono::nanoseconds>(draft.took).count();
  }
  add_bytes(totals.bytes, bytes_of(op));
}

void OpFileBuilder::write_ops(std::span<Draft> drafts, Rank rank, bool is_first_thread,
                              std::span<const uint32_t> call_numbers) {
  uint32_t call = 0;
  for (Draft& draft : drafts) {
    import_.poll();
    across_.note(draft, rank);
    if (draft.op.starts_call) {
      if (!call_numbers.empty()) draft.op.call = call_numbers[draft.op.call];
      call = draft.op.call;
    }
    if (auto* collective = draft.op.as<CollectiveOp>()) totals_.note(*collective, call, rank);
    if (!draft.left_out) count_for_call(call, draft);
    write(draft.op, is_first_thread);
  }
}

void OpFileBuilder::add_rank(std::span<Timeline> threads, const Intervals& accelerated,
                             const Insertions& insertions) {
  RankDrafts rank = finish_rank(index_.summary.ranks, threads, accelerated, insertions, import_);
  add_rank(rank);
  rank.give_memory_to(import_);
}

void OpFileBuilder::add_rank(RankDrafts& rank, std::span<const uint32_t> call_numbers) {
  ++index_.summary.ranks;
  if (rank.threads.empty()) {
    first_end_ = Time::min();
    return;
  }
  first_start_ = std::min(first_start_, rank.start - rank.origin);
  last_end_ = std::max(last_end_, rank.end - rank.origin);
  if (!rank.is_finalised) first_end_ = std::min(first_end_, rank.end - rank.origin);
  index_.summary.is_switched |= rank.is_switched;
  most_selected_ = std::max(most_selected_, rank.selected);
  if (rank.is_cut) across_.note_cut();
  std::vector<uint32_t>& shared = index_.shared_groups;
  for (const uint32_t group : rank.shared_groups) {
    const auto place = std::ranges::lower_bound(shared, group);
    if (place == shared.end() || *place != group) shared.insert(place, group);
  }
  unpaired_.add(rank.surplus);
  for (DraftThread& thread : rank.threads) {
    write_ops(thread.drafts, thread.thread.rank, &thread == rank.threads.data(), call_numbers);
    index_.threads.push_back(thread.thread);
    index_.extents.push_back(file_.append(packer_));
    write_measured(thread.drafts, rank.origin);
  }
}

[[gnu::flatten]] void OpFileBuilder::write_measured(const Drafts& drafts, Time origin) {
  Time now = origin;
  for (const Draft& draft : drafts) {
    if (!draft.op.starts_call) continue;
    packer_.up_to(2, [&](auto& put) { put(draft.entered - now, draft.left - draft.entered); });
    now = draft.left;
  }
  index_.measured.push_back(file_.append(packer_));
}

void OpFileBuilder::write(const Op& op, bool is_first_thread) {
  Counts& counts = index_.summary.counts;
  if (op.starts_call && is_first_thread) {
    counts.compute_ns += op.compute.time / std::chrono::nanoseconds(1);
    counts.accelerated_ns += op.compute.accelerated / std::chrono::nanoseconds(1);
  }
  counts.has_choices |= op.is<WaitOp>() && op.nondeterminism != Nondeterminism::kNone;
  if (const auto* receive = op.as<ReceiveOp>()) {
    counts.has_choices |= receive->wildcard != Wildcard::kNone;
  } else if (const auto* send = op.as<SendOp>(); send != nullptr && !send->is_control) {
    ++counts.messages;
    counts.largest_send = std::max(counts.largest_send, send->bytes);
    add_bytes(counts.bytes, send->bytes);
  } else if (const auto* call = op.as<CollectiveOp>()) {
    ++counts.collectives[static_cast<size_t>(call->collective)];
  } else if (op.is<AccessOp>()) {
    ++counts.accesses;
    add_bytes(counts.access_bytes, bytes_of(op));
  }
  pack(op, packer_);
}

// Sets the run's duration and each thread's start time. If only a time range is selected, the ranks
// keep their recorded offsets within it. A region or MPI_Pcontrol makes all ranks start together,
// and the duration is then the longest time that any rank spent inside the selection.
void OpFileBuilder::measure_run() {
  TraceSummary& summary = index_.summary;
  if (index_.threads.empty()) return;
  const Selection& selection = import_.selection;
  summary.start = first_start_;
  summary.whole_duration = std::max(last_end_ - first_start_, Time{});
  summary.recorded_by_all =
      std::clamp(first_end_, first_start_, std::max(first_start_, last_end_)) - first_start_;
  const auto [from, to] = selection.window.value_or(std::pair(first_start_, last_end_));
  const bool together = summary.is_switched || !selection.region.empty();
  summary.part_start = from;
  summary.is_one_stretch = !together;
  summary.duration = together ? most_selected_ : std::max(std::min(to, last_end_) - from, Time{});
  for (Thread& thread : index_.threads) {
    thread.start = together || import_.uses_cpu_clock
                       ? Time{}
                       : std::clamp(thread.start - from, Time{}, summary.duration);
  }
}

// Gives a collective its final sizes and corrects its call's byte total. `op.call` is valid even if
// the operation starts no call, since the reader keeps the previous operation's value.
void OpFileBuilder::settle_sizes(Op& op, Rank rank) {
  Bytes& total = index_.call_totals[op.call].bytes;
  total -= bytes_of(op);
  totals_.settle(*op.as<CollectiveOp>(), op.call, rank);
  add_bytes(total, bytes_of(op));
}

void OpFileBuilder::second_pass() {
  file_.finish(index_);
  const OpFile first(path_);
  const auto reader = first.read();
  std::filesystem::remove(path_);
  file_ = CachedFileWriter(path_);
  index_.summary.counts = {};
  for (uint32_t thread = 0; thread < index_.threads.size(); ++thread) {
    const Rank rank = index_.threads[thread].rank;
    for (Op op; reader->next(thread, op); import_.poll()) {
      const auto* collective = op.as<CollectiveOp>();
      if (collective != nullptr) settle_sizes(op, rank);
      const size_t members =
          collective != nullptr ? reader->members(collective->communicator).size() : 0;
      if (across_.settle(op, rank, members)) ++import_.omissions.cut_through;
      write(op, thread == 0 || index_.threads[thread - 1].rank != rank);
    }
    index_.extents[thread] = file_.append(packer_);
    first.copy_measured(thread, packer_);
    index_.measured[thread] = file_.append(packer_);
  }
}

void OpFileBuilder::finish() {
  TraceSummary& summary = index_.summary;
  Omissions& omissions = import_.omissions;
  summary.creator = import_.creator;
  index_.calls = import_.calls.values();
  index_.call_totals.resize(index_.calls.size());
  index_.communicators = import_.communicators.communicators;
  for (const Group& group : import_.communicators.groups) index_.groups.push_back(group.members);
  for (const RegionProfile& region : import_.regions.profiles) {
    if (region.visits > 0) index_.regions.push_back(region);
  }
  measure_run();
  if (totals_.solve() || across_.needs_second_pass()) second_pass();
  if (!across_.is_cut()) {
    for (const auto& [channel, count] : unpaired_.all()) {
      (count > 0 ? omissions.unreceived : omissions.unsent).add(channel[0], channel[1], count);
    }
  }
  omissions.accelerated_s = static_cast<double>(summary.counts.accelerated_ns) / 1e9;
  summary.warnings = omissions.warnings(to_seconds(summary.whole_duration) * summary.ranks,
                                        import_.uses_cpu_clock);
  summary.obstacles = omissions.obstacles;
  file_.finish(index_);
}

}  // namespace foretrace
