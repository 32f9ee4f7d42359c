#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "replay/bindings/mpi_costs.h"
#include "replay/cpu/phases.h"
#include "replay/mpi/engine.h"
#include "replay/mpi/stalls.h"
#include "replay/ops/retimed_source.h"
#include "replay/ops/storage.h"
#include "replay/prediction/placement/optimize.h"

namespace foretrace::bindings {
namespace {

// Calls `use` with the streams, as the retiming has them if there is one.
auto with_source(const Ops& ops, const Retiming* retiming, const auto& use) {
  const auto measured = ops.source();
  if (retiming == nullptr) return use(*measured);
  RetimedSource retimed(*measured, *retiming);
  return use(retimed);
}

Outcome run(const Ops& ops, const Retiming* retiming, const MpiCosts& costs, Fabric& fabric,
            const std::string& network, bool transfers, bool history, Usage* usage, Storage storage,
            bool chooses, uint64_t shuffle) {
  auto plan = chooses && ops.has_choices() ? choices::make_plan(ops) : choices::Plan{};
  Reordered reordered;
  GivenUp given_up;
  const auto once = [&](Source& recorded) {
    reordered.clear();
    if (usage != nullptr) usage->clear();
    std::optional<choices::Dealer> dealer;
    if (!plan.runs.empty()) dealer.emplace(recorded, plan, history ? &reordered : nullptr);
    Source& source = dealer ? *dealer : recorded;
    std::optional<StoredSource> stored;
    if (storage.nodes > 0) stored.emplace(source, storage);
    return replay(stored ? *stored : source, costs, fabric, *make_network(network, fabric, usage),
                  {transfers, history}, given_up, dealer ? &*dealer : nullptr, shuffle);
  };
  Outcome outcome;
  try {
    outcome = with_source(ops, retiming, once);
  } catch (const Deadlock&) {
    if (plan.runs.empty()) throw;
    // The program depends on its senders in a way that the plan does not know.
    plan = {.counts = {.fixed = plan.counts.fixed + plan.counts.by_arrival}};
    given_up = {};
    outcome = with_source(ops, retiming, once);
  }
  if (!given_up.empty()) outcome = with_source(ops, retiming, once);
  outcome.choices = plan.counts;
  outcome.reordered = std::move(reordered);
  if (usage != nullptr) usage->settle();
  return outcome;
}

void make_phases(Phases* self, const Ops& ops, const Retiming* retiming,
                 const std::vector<uint32_t>& group_of_call) {
  with_source(ops, retiming, [&](Source& source) { new (self) Phases(source, group_of_call); });
}

// Collectives that depend on the placement take their steps for the one that `fabric` has.
std::vector<Node> optimize(const Ops& ops, const MpiCosts& costs, Fabric& fabric, uint32_t places,
                           bool whole_nodes, uint64_t seed) {
  RankGraphCounter counter;
  GivenUp given_up;
  replay(*ops.source(), costs, fabric, counter, {}, given_up);
  const auto search = whole_nodes ? optimize_nodes : optimize_placement;
  return search(counter.graph(fabric.node_of_rank().size()), fabric.links().topology(), places,
                seed);
}

nb::dict totals(const Outcome& outcome) {
  nb::dict fields;
  fields["predicted_s"] = to_seconds(outcome.length);
  fields["compute_s"] = outcome.compute_s;
  fields["transfer_s"] = outcome.transfer_s;
  fields["waiting_s"] = outcome.waiting_s;
  fields["messages"] = outcome.messages;
  fields["bytes"] = outcome.bytes;
  fields["file_bytes"] = outcome.file_bytes;
  fields["transfers"] = outcome.transfers;
  fields["hops"] = std::llround(outcome.hops);
  fields["hop_bytes"] = nb::int_(nb::float_(std::round(outcome.hop_bytes)));
  const ChoiceCounts& counts = outcome.choices;
  fields["choices"] = nb::dict();
  fields["choices"]["dealt_tasks"] = counts.dealt_tasks;
  fields["choices"]["kept_tasks"] = counts.kept_tasks;
  fields["choices"]["by_arrival"] = counts.by_arrival;
  fields["choices"]["fixed"] = counts.fixed;
  fields["warnings"] = texts(outcome.warnings);
  return fields;
}

nb::dict stream_times(const Outcome& outcome) {
  const StreamTimes& times = outcome.streams;
  nb::dict table;
  table["rank"] = column(times.rank);
  table["thread"] = column(times.thread);
  table["compute_s"] = column(times.compute_s);
  table["transfer_s"] = column(times.transfer_s);
  table["waiting_s"] = column(times.waiting_s);
  table["end_s"] = column(times.end_s);
  return table;
}

std::vector<double> call_seconds(const Outcome& outcome) {
  std::vector<double> seconds = outcome.call_ps;
  for (double& each : seconds) each /= 1e12;
  return seconds;
}

}  // namespace

void bind_replay(nb::module_& module) {
  module.attr("COLLECTIVES") = texts({kCollectiveNames.begin(), kCollectiveNames.end()});
  nb::enum_<Relief>(module, "Relief")
      .value("NONE", Relief::kNone)
      .value("BUFFERED", Relief::kBuffered)
      .value("FREE", Relief::kFree);
  nb::class_<MpiCosts>(module, "MpiCosts")
      .def("__init__", &make_costs)
      .def_rw("reliefs", &MpiCosts::reliefs);
  nb::class_<Phases::Spread>(module, "Spread")
      .def_ro("streams", &Phases::Spread::streams)
      .def_ro("mean_s", &Phases::Spread::mean_s)
      .def_ro("most_s", &Phases::Spread::most_s)
      .def_ro("excess_s", &Phases::Spread::excess_s)
      .def_ro("slowest", &Phases::Spread::slowest)
      .def_ro("after", &Phases::Spread::after);
  nb::class_<Phases>(module, "Phases")
      .def("__init__", &make_phases, nb::arg("ops"), nb::arg("retiming").none(), nb::arg("groups"))
      .def("spreads", &Phases::spreads)
      .def("balanced", &Phases::balanced)
      .def("deferred", &Phases::deferred)
      .def("levelled", &Phases::levelled);
  module.def("task_calls", &choices::task_calls);
  nb::class_<Storage>(module, "Storage")
      .def("__init__", [](Storage* self, uint32_t nodes, Bytes stripe, double latency_s) {
        new (self) Storage{nodes, stripe, from_seconds(latency_s)};
      });
  nb::class_<Outcome>(module, "Outcome")
      .def("totals", &totals)
      .def("stream_times", &stream_times)
      .def("call_seconds", &call_seconds);
  module.def("replay", &run, nb::arg("ops"), nb::arg("retiming").none(), nb::arg("costs"),
             nb::arg("fabric"), nb::arg("network"), nb::arg("transfers"), nb::arg("history"),
             nb::arg("usage").none(), nb::arg("storage"), nb::arg("chooses") = true,
             nb::arg("shuffle") = 0);
  module.def("optimize_placement", &optimize);
}

}  // namespace foretrace::bindings
