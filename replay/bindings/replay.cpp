#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "replay/bindings/mpi_costs.h"
#include "replay/cpu/retimed_source.h"
#include "replay/motifs/motif_job.h"
#include "replay/mpi/engine.h"
#include "replay/placement/optimize.h"
#include "replay/sources/op_file.h"

namespace foretrace::bindings {
namespace {

using Ops = std::variant<const OpFile*, const MotifJob*>;

std::unique_ptr<Source> source_of(Ops ops) {
  return std::visit([](const auto* each) { return each->source(); }, ops);
}

Outcome run(Ops ops, const Retiming* retiming, const MpiCosts& costs, Fabric& fabric,
            const std::string& network, bool logs, Usage* usage) {
  const auto measured = source_of(ops);
  std::optional<RetimedSource> retimed;
  if (retiming != nullptr) retimed.emplace(*measured, *retiming);
  return replay(retimed ? *retimed : *measured, costs, fabric,
                *make_network(network, fabric, usage), logs);
}

// Collectives that depend on the placement take their steps for the one that `fabric` has.
std::vector<Node> optimize(Ops ops, const MpiCosts& costs, Fabric& fabric, uint32_t places,
                           uint64_t seed) {
  RankGraphCounter counter;
  replay(*source_of(ops), costs, fabric, counter, false);
  return optimize_placement(counter.graph(fabric.node_of_rank().size()), fabric.links().topology(),
                            places, seed);
}

nb::dict totals(const Outcome& outcome) {
  nb::dict fields;
  fields["predicted_s"] = to_seconds(outcome.length);
  fields["compute_s"] = outcome.compute_s;
  fields["transfer_s"] = outcome.transfer_s;
  fields["waiting_s"] = outcome.waiting_s;
  fields["messages"] = outcome.messages;
  fields["bytes"] = outcome.bytes;
  fields["transfers"] = outcome.transfers;
  fields["hops"] = std::llround(outcome.hops);
  fields["hop_bytes"] = nb::int_(nb::float_(std::round(outcome.hop_bytes)));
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

nb::dict transfers(const Outcome& outcome) {
  const TransferLog& log = outcome.log;
  nb::dict table;
  table["sender"] = column(log.sender);
  table["receiver"] = column(log.receiver);
  table["bytes"] = column(log.bytes);
  table["hops"] = column(log.hops);
  table["operation"] = column(log.collective);
  table["region"] = column(log.call);
  table["posted_s"] = column(log.posted_s);
  table["arrived_s"] = column(log.arrived_s);
  return table;
}

}  // namespace

void bind_replay(nb::module_& module) {
  module.attr("COLLECTIVES") = texts({kCollectiveNames.begin(), kCollectiveNames.end()});
  nb::class_<MpiCosts>(module, "MpiCosts").def("__init__", &make_costs);
  nb::class_<Outcome>(module, "Outcome")
      .def("totals", &totals)
      .def("stream_times", &stream_times)
      .def("transfers", &transfers)
      .def("call_seconds", &call_seconds);
  module.def("replay", &run, nb::arg("ops"), nb::arg("retiming").none(), nb::arg("costs"),
             nb::arg("fabric"), nb::arg("network"), nb::arg("logs"), nb::arg("usage").none());
  module.def("optimize_placement", &optimize);
}

}  // namespace foretrace::bindings
