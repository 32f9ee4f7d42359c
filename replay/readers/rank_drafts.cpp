#include "replay/readers/rank_drafts.h"

#include <algorithm>

#include "replay/readers/joins.h"
#include "replay/readers/partitions.h"
#include "replay/readers/shared_windows.h"

namespace foretrace {
namespace {

// A rank runs from its exit from MPI_Init to its entry into MPI_Finalize. If the trace lacks these
// calls, the rank's first and last events take their place.
struct Lifetime {
  std::optional<Time> initialised, finalised;
  Time start_delay{};
  Time first = kNever;
  Time last = Time::min();

  explicit Lifetime(std::span<const Timeline> threads) {
    for (const Timeline& thread : threads) {
      if (!initialised) initialised = thread.initialised();
      start_delay = std::max(start_delay, thread.start_delay());
      if (!finalised) finalised = thread.finalised();
      if (const auto event = thread.first_event()) {
        first = std::min(first, *event);
        last = std::max(last, thread.last_event());
      }
    }
  }
};

// Returns the intervals in which recording was on, or nothing if MPI_Pcontrol never switched it
// off.
std::optional<Intervals> switched_on(std::span<const Timeline> threads) {
  std::vector<std::pair<Time, bool>> switches;
  for (const Timeline& thread : threads) {
    switches.insert(switches.end(), thread.switches().begin(), thread.switches().end());
  }
  std::ranges::stable_sort(switches, {}, &std::pair<Time, bool>::first);
  std::vector<Intervals::Span> spans{{-kLongestTime, kLongestTime}};
  for (const auto& [time, on] : switches) {
    const bool is_on = spans.back().second == kLongestTime;
    if (on && !is_on) spans.emplace_back(time, kLongestTime);
    if (!on && is_on) spans.back().second = time;
  }
  if (spans.front().second == kLongestTime) return std::nullopt;
  return Intervals(std::move(spans));
}

Drafts with_insertions(const Insertions& insertions, Drafts drafts) {
  if (insertions.empty()) return drafts;
  Drafts all;
  for (const Draft& draft : drafts) {
    all.push_back(draft);
    const auto found = insertions.find(draft.request);
    if (draft.role != Draft::Role::kWhole || found == insertions.end()) continue;
    all.back().op.blocks = false;
    for (Draft inserted : found->second) {
      inserted.at = draft.at;
      inserted.left_out = draft.left_out;
      all.push_back(inserted);
    }
    all.back().op.blocks = draft.op.blocks;
  }
  return all;
}

std::optional<Intervals> select(std::span<Timeline> threads, const Import& import, Time start,
                                Time end, RankDrafts& rank) {
  const Selection& selection = import.selection;
  std::optional<Intervals> selected = switched_on(threads);
  rank.is_switched = selected.has_value();
  const auto narrow = [&](const Intervals& to) { selected = selected ? *selected & to : to; };
  std::vector<Intervals::Span> inside;
  for (Timeline& thread : threads) {
    const auto spans = thread.regions().finish(thread.last_event());
    inside.insert(inside.end(), spans.begin(), spans.end());
  }
  if (!selection.region.empty()) narrow(Intervals(std::move(inside)));
  if (selection.window) {
    const Time shift = import.clocks_agree ? Time{} : start;
    narrow(Intervals({{selection.window->first + shift, selection.window->second + shift}}));
  }
  rank.selected = selected ? selected->overlap(start, end) : end - start;
  rank.is_cut = selected.has_value();
  return selected;
}

}  // namespace

RankDrafts finish_rank(Rank number, std::span<Timeline> threads, const Intervals& accelerated,
                       const Insertions& insertions, Import& import) {
  RankDrafts rank;
  const Lifetime life(threads);
  if (life.first == kNever) return rank;
  rank.start = life.initialised.value_or(life.first);
  rank.end = life.finalised.value_or(life.last);
  rank.origin = import.clocks_agree ? Time{} : rank.start;
  rank.is_finalised = life.finalised.has_value();
  const std::optional<Intervals> selected = select(threads, import, rank.start, rank.end, rank);

  const bool calls_mpi = std::ranges::any_of(threads, &Timeline::calls_mpi);
  std::vector<DraftThread>& callers = rank.threads;
  for (uint32_t thread = 0; thread < threads.size(); ++thread) {
    if (calls_mpi ? !threads[thread].calls_mpi() : thread > 0) continue;
    const bool runs_to_end = callers.empty() && !life.finalised;
    const Timeline::Frame frame{rank.start, runs_to_end ? std::optional(rank.end) : std::nullopt,
                                selected ? &*selected : nullptr, accelerated};
    callers.push_back({{number, thread, rank.start - rank.origin - life.start_delay},
                       with_insertions(insertions, threads[thread].finish(frame)),
                       threads[thread].sleeps()});
  }
  if (life.initialised && !life.finalised) ++import.omissions.unfinished_ranks;
  if (callers.size() > 1) ++import.omissions.threaded_ranks;
  rank.shared_groups = shared_windows(callers, import);
  fold_partition_threads(callers, import.calls.values());
  rank.surplus = resolve(callers, import.omissions);
  join_threads(callers);
  return rank;
}

}  // namespace foretrace
