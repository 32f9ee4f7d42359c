#include "replay/mpi/replay.h"

#include "replay/mpi/interpreter.h"
#include "replay/mpi/shards.h"
#include "replay/ops/retimed.h"
#include "replay/ops/send_modes.h"

namespace foretrace {

Outcome replay(const Ops& ops, const MpiCosts& costs, Fabric& fabric,
               const MakeNetwork& make_network, const ReplayOptions& options) {
  auto plan = options.chooses && ops.has_choices() ? choices::make_plan(ops) : choices::Plan{};
  if (options.post != nullptr && !plan.runs.empty())
    fail("the job has wildcard receives that match in the order of arrival");
  Reordered reordered;
  GivenUp given_up;
  const auto attempt = [&](bool tries_express = false) {
    reordered.clear();
    if (options.usage != nullptr) options.usage->clear();
    const auto recorded = ops.read();
    OpReader* reader = recorded.get();
    std::optional<Retimed> retimed;
    std::optional<Unmeasured> unmeasured;
    std::optional<choices::Dealer> dealer;
    std::optional<WithStorage> stored;
    std::optional<WithSendModes> what_if;
    if (options.retiming != nullptr) reader = &retimed.emplace(*reader, *options.retiming);
    if (options.kept_times != KeptTimes::kAll)
      reader = &unmeasured.emplace(*reader, options.kept_times);
    if (!plan.runs.empty())
      reader = &dealer.emplace(*reader, plan, options.keeps_history ? &reordered : nullptr);
    if (options.storage.nodes > 0) reader = &stored.emplace(*reader, options.storage);
    if (!options.send_modes.empty()) reader = &what_if.emplace(*reader, options.send_modes);
    if (options.post != nullptr) return replay_shard(*reader, costs, fabric, make_network, options);
    return Interpreter(*reader, costs, fabric, *make_network(), given_up,
                       dealer ? &*dealer : nullptr, options, tries_express)
        .run(options.watch);
  };
  const auto first_attempt = [&] {
    try {
      return attempt(!fabric.is_exact && plan.runs.empty());
    } catch (const NeedsProtocol&) {
      if (options.must_be_express) fail("its messages cannot run express");
      return attempt();
    }
  };
  Outcome outcome;
  try {
    outcome = first_attempt();
  } catch (const Deadlock&) {
    if (plan.runs.empty()) throw;
    // The program depends on the order of its senders in a way that the plan missed, so replay it
    // again with the recorded matches.
    plan = {.counts = {.fixed = plan.counts.fixed + plan.counts.by_arrival}};
    given_up = {};
    outcome = attempt();
  }
  // A stalled send shows only after everything else has run, when the network is already past the
  // thread's clock. A second replay gives up on the same sends at the right time.
  if (!given_up.empty()) outcome = attempt();
  outcome.choices = plan.counts;
  outcome.reordered = std::move(reordered);
  if (options.usage != nullptr) options.usage->settle();
  return outcome;
}

}  // namespace foretrace
