#include "replay/choices/plan.h"

#include <algorithm>
#include <map>

#include "replay/choices/farm.h"

namespace foretrace::choices {
namespace {

// A receive that one turn posts for another is deferred. One from any source then has no place of
// its own at all.
Turn make_turn(std::span<const Step> steps, const Bounds& bounds, size_t nth, Part& part) {
  const Step& choice = steps[bounds[nth]];
  const auto own = steps.subspan(bounds[nth], bounds[nth + 1] - bounds[nth]);
  const bool is_last = nth + 2 == bounds.size();
  const Position end = is_last ? own.back().position + 1 : steps[bounds[nth + 1]].position;
  const auto answer = std::ranges::find_if(
      own, [](const Step& step) { return step.kind == Step::Kind::kSend && !step.awaits_send(); });
  Turn turn{{choice.position, end},
            answer != own.end() ? answer->position : end,
            choice.peer,
            choice.communicator,
            choice.tag,
            choice.sequence};
  if (choice.phase != Step::Phase::kWait) return turn;
  const Position posted = steps[choice.start].position;
  const bool is_inside = choice.start > bounds.front();
  if (is_inside) part.deferred.insert(posted);
  if (!is_inside || choice.wildcard == Wildcard::kNone) turn.posted = posted;
  return turn;
}

std::vector<Farm> add_runs(Source& source, Plan& plan) {
  std::vector<Farm> farms;
  for (uint32_t stream = 0; stream < source.streams().size(); ++stream) {
    const std::vector<Step> steps = read_steps(source, stream);
    for (const Bounds& bounds : find_runs(steps, plan.counts.fixed)) {
      const auto index = static_cast<uint32_t>(plan.runs.size());
      Run& run = plan.runs.emplace_back(Run{stream, {}});
      Part& part = plan.parts[stream];
      for (size_t nth = 0; nth + 1 < bounds.size(); ++nth)
        run.turns.push_back(make_turn(steps, bounds, nth, part));
      part.stretches.push_back({{run.turns.front().span.begin, run.turns.back().span.end}, index});
      plan.counts.by_arrival += run.turns.size();
      if (Farm::has_tasks(run))
        farms.emplace_back(index, run, source.streams()[stream].rank, steps, bounds, part);
    }
  }
  return farms;
}

// Of a rank whose threads call MPI, nobody knows which of them a task needs.
void add_workers(Source& source, const Plan& plan, std::vector<Farm>& farms) {
  std::map<Rank, std::vector<Farm*>> farms_of;
  for (Farm& farm : farms) {
    for (const Rank rank : farm.senders()) farms_of[rank].push_back(&farm);
  }
  const Part none;
  for (const auto& [rank, own] : farms_of) {
    const auto threads = std::ranges::equal_range(source.streams(), rank, {}, &Stream::rank);
    if (threads.size() != 1) continue;
    const auto stream = static_cast<uint32_t>(threads.begin() - source.streams().begin());
    const std::vector<Step> steps = read_steps(source, stream);
    const auto part = plan.parts.find(stream);
    for (Farm* farm : own)
      farm->add_worker(rank, stream, steps, part != plan.parts.end() ? part->second : none);
  }
}

}  // namespace

Plan make_plan(const Ops& ops) {
  Plan plan;
  std::vector<Farm> farms = add_runs(*ops.source(), plan);
  if (!farms.empty()) add_workers(*ops.source(), plan, farms);
  for (Farm& farm : farms) farm.settle(plan);
  for (auto& [stream, part] : plan.parts) {
    std::ranges::sort(part.stretches, {}, [](const Part::Stretch& stretch) {
      return std::pair(stretch.span.begin, stretch.span.end);
    });
  }
  return plan;
}

}  // namespace foretrace::choices
