#include "replay/mpi/replay.h"

#include "replay/mpi/interpreter.h"
#include "replay/mpi/shards.h"
#include "replay/ops/retimed.h"
#include "replay/ops/send_modes.h"

namespace foretrace {
namespace {

// A job's operations, with the changes that the options ask for.
struct Readers {
  Readers(const Ops& ops, const ReplayOptions& options, const choices::Plan& plan,
          Reordered& reordered)
      : recorded(ops.read()), last(recorded.get()) {
    if (options.retiming != nullptr) last = &retimed.emplace(*last, *options.retiming);
    if (options.kept_times != KeptTimes::kAll)
      last = &unmeasured.emplace(*last, options.kept_times);
    if (!plan.runs.empty())
      last = &dealer.emplace(*last, plan, options.keeps_history ? &reordered : nullptr);
    if (options.storage.nodes > 0) last = &stored.emplace(*last, options.storage);
    if (!options.send_modes.empty()) last = &what_if.emplace(*last, options.send_modes);
  }

  // Shows the interpreter an imported trace whose operations are at most retimed.
  void offer_file(Interpreter& interpreter) {
    auto* file = dynamic_cast<OpFileReader*>(recorded.get());
    Retimed* around = retimed ? &*retimed : nullptr;
    if (file != nullptr && (last == file || last == around))
      interpreter.read_directly(*file, around);
  }

  std::unique_ptr<OpReader> recorded;
  std::optional<Retimed> retimed;
  std::optional<Unmeasured> unmeasured;
  std::optional<choices::Dealer> dealer;
  std::optional<WithStorage> stored;
  std::optional<WithSendModes> what_if;
  OpReader* last;
};

bool suits_express(const Ops& ops, const OpReader& reader, const MpiCosts& costs,
                   const Network& network, const ReplayOptions& options) {
  if (options.express == ExpressUse::kNever) return false;
  if (options.followed || !Express::may_run(costs, reader)) return false;
  if (network.has_fixed_times() && !options.is_observed())
    return options.express != ExpressUse::kNotFixed;
  // All messages must then be eager, and a late start over would cost more than express gains.
  return options.express != ExpressUse::kOnlyFixed && costs.are_all_eager(ops.largest_send());
}

}  // namespace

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
    Readers readers(ops, options, plan, reordered);
    if (options.post != nullptr)
      return replay_shard(*readers.last, costs, fabric, make_network, options);
    const std::unique_ptr<Network> network = make_network();
    const bool is_express =
        tries_express && suits_express(ops, *readers.last, costs, *network, options);
    if (options.must_be_express() && !is_express) fail("its messages cannot run express");
    Interpreter interpreter(*readers.last, costs, fabric, *network, given_up,
                            readers.dealer ? &*readers.dealer : nullptr, options, is_express);
    readers.offer_file(interpreter);
    return interpreter.run(options.watch);
  };
  const auto first_attempt = [&] {
    try {
      return attempt(!fabric.is_exact && plan.runs.empty());
    } catch (const NeedsProtocol&) {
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
