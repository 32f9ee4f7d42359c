#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <tuple>

#include "replay/bindings/collectives.h"
#include "replay/cpu/retimed_source.h"
#include "replay/mpi/engine.h"
#include "replay/sources/op_file.h"

namespace foretrace::bindings {
namespace {

// Seconds, and bytes a second.
using LinkFields = std::pair<double, double>;
using OverheadFields = std::tuple<Bytes, double, double>;

LinkCost link_cost(LinkFields fields) {
  return {from_seconds(fields.first), Bandwidth::per_second(fields.second)};
}

void make_fabric(Fabric* self, const Topology& topology, const std::vector<LinkFields>& by_class,
                 LinkFields host, LinkFields shared_memory, std::vector<Node> node_of_rank) {
  LinkCosts costs{{}, link_cost(host), link_cost(shared_memory)};
  for (const LinkFields& fields : by_class) {
    // So that no path's latencies can overflow.
    from_seconds(fields.first * static_cast<double>(topology.size().diameter));
    costs.by_class.push_back(link_cost(fields));
  }
  new (self) Fabric(topology, std::move(costs), std::move(node_of_rank));
}

void make_costs(MpiCosts* self, const std::vector<OverheadFields>& overheads, Bytes eager_limit,
                bool progress_in_call, double compute_scale, double gpu_scale,
                const NamedRules& rules) {
  MpiCosts costs{{}, eager_limit, progress_in_call, compute_scale, gpu_scale, to_rules(rules)};
  for (const auto& [up_to, fixed_s, per_byte_s] : overheads) {
    costs.overheads.push_back({up_to, from_seconds(fixed_s), per_byte_s * 1e12});
  }
  new (self) MpiCosts(std::move(costs));
}

Outcome run(const OpFile& file, const Retiming* retiming, const MpiCosts& costs, Fabric& fabric,
            const std::string& network, bool logs) {
  const auto measured = file.source();
  std::optional<RetimedSource> retimed;
  if (retiming != nullptr) retimed.emplace(*measured, *retiming);
  return replay(retimed ? *retimed : *measured, costs, fabric, *make_network(network, fabric),
                logs);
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
  fields["hops"] = outcome.hops;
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

std::vector<LinkId> route(const Topology& topology, Node from, Node to) {
  if (std::max(from, to) >= topology.size().nodes) fail("there is no such node");
  std::vector<Hop> hops;
  topology.route(from, to, hops);
  std::vector<LinkId> links;
  links.reserve(hops.size());
  for (const Hop& hop : hops) links.push_back(hop.link);
  return links;
}

}  // namespace

void bind_replay(nb::module_& module) {
  module.attr("COLLECTIVES") = texts({kCollectiveNames.begin(), kCollectiveNames.end()});
  module.def("make_topology", &make_topology);
  nb::class_<Topology>(module, "Topology")
      .def_prop_ro("nodes", [](const Topology& self) { return self.size().nodes; })
      .def_prop_ro("switches", [](const Topology& self) { return self.size().switches; })
      .def_prop_ro("cables", [](const Topology& self) { return self.size().cables; })
      .def_prop_ro("diameter", [](const Topology& self) { return self.size().diameter; })
      .def_prop_ro("link_classes", [](const Topology& self) { return self.size().link_classes; })
      .def("route", &route);
  nb::class_<Fabric>(module, "Fabric").def("__init__", &make_fabric, nb::keep_alive<1, 2>());
  nb::class_<MpiCosts>(module, "MpiCosts").def("__init__", &make_costs);
  nb::class_<Outcome>(module, "Outcome")
      .def("totals", &totals)
      .def("stream_times", &stream_times)
      .def("transfers", &transfers);
  module.def("replay", &run, nb::arg("ops"), nb::arg("retiming").none(), nb::arg("costs"),
             nb::arg("fabric"), nb::arg("network"), nb::arg("logs"));
}

}  // namespace foretrace::bindings
