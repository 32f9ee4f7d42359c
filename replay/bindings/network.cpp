// Binds topologies, the costs of links, routes, and how a replay used the links.
#include "replay/network/network.h"
#include "replay/bindings/machine_keys.h"
#include "replay/network/routing/route_sets.h"
#include "replay/network/topology/graph.h"

namespace foretrace::bindings {
namespace {

// A link's latency in seconds, its bytes per second, its packet loss rate, its bit error rate, and
// its joules per bit.
using LinkFields = std::tuple<double, double, double, double, double>;
using SwitchPair = std::pair<Switch, Switch>;

std::unique_ptr<Topology> make_shape(const std::string& name, std::vector<uint32_t> sizes,
                                     uint32_t nodes_per_switch, std::vector<uint32_t> parallel) {
  return registered<TopologyKind>(name, "topology")
      .make({std::move(sizes), nodes_per_switch, std::move(parallel)});
}

std::unique_ptr<Topology> make_graph(
    const std::vector<uint32_t>& nodes_of_switch,
    const std::vector<std::tuple<Switch, Switch, uint32_t>>& cables,
    const std::vector<std::string>& class_names) {
  std::vector<LinkEnds> ends;
  ends.reserve(cables.size());
  for (const auto& [from, to, link_class] : cables) ends.push_back({from, to, link_class});
  std::vector<LinkClass> classes;
  classes.reserve(class_names.size());
  for (const std::string& name : class_names) classes.push_back({name});
  return std::make_unique<Graph>(nodes_of_switch, std::move(ends), std::move(classes));
}

nb::list link_classes(const Topology& topology) {
  nb::list rows;
  for (const auto& [name, cables] : topology.link_classes())
    rows.append(nb::make_tuple(name, cables));
  return rows;
}

// Returns a row of link, from, to and class for each link. With `pairs`, it returns only the links
// that lead from the first switch of a pair to the second.
nb::list links(const Topology& topology, std::optional<std::vector<SwitchPair>> pairs) {
  if (pairs) std::ranges::sort(*pairs);
  nb::list rows;
  topology.each_link([&](LinkId link, LinkEnds ends) {
    if (pairs && !std::ranges::binary_search(*pairs, SwitchPair(ends.from, ends.to))) return;
    rows.append(nb::make_tuple(link, ends.from, ends.to, ends.link_class));
  });
  return rows;
}

std::vector<uint64_t> links_by_class(const Topology& topology) {
  std::vector<uint64_t> counts(topology.link_classes().size());
  topology.each_link([&](LinkId, LinkEnds ends) { ++counts[ends.link_class]; });
  return counts;
}

const Groups& groups_of(const Topology& topology) {
  const auto* groups = dynamic_cast<const Groups*>(&topology);
  if (groups == nullptr) fail("the topology is not a dragonfly");
  return *groups;
}

nb::dict columns(const Topology& topology, const std::vector<SwitchPair>& pairs, bool by_length,
                 uint32_t link_period) {
  return table_of(route_columns(groups_of(topology), pairs, by_length, link_period));
}

void bind_topology(nb::module_& module) {
  nb::dict kinds;
  for (const TopologyKind& kind : registry<TopologyKind>())
    kinds[kind.name] = nb::make_tuple(kind.form, kind.fewest_sizes, kind.most_sizes, kind.is_grid);
  module.attr("TOPOLOGIES") = kinds;
  module.def("make_topology", &make_shape);
  module.def("make_graph", &make_graph);
  nb::class_<Topology>(module, "Topology")
      .def_prop_ro("nodes", [](const Topology& self) { return self.size().nodes; })
      .def_prop_ro("switches", [](const Topology& self) { return self.size().switches; })
      .def_prop_ro("cables", [](const Topology& self) { return self.size().cables; })
      .def_prop_ro("link_ids", [](const Topology& self) { return self.size().link_ids; })
      .def_prop_ro("diameter", &Topology::diameter)
      .def_prop_ro("adversarial_shift", &Topology::adversarial_shift)
      .def_prop_ro("link_classes", &link_classes)
      .def_prop_ro("routings", &routing_names)
      .def("channel_classes",
           [](const Topology& self, const std::string& routing) {
             return make_routing(routing, self)->channel_classes();
           })
      .def("switch_of", &Topology::switch_of)
      .def("nodes_of", [](const Topology& self, Switch at) { return self.nodes_of(at).count; })
      .def("links", &links, nb::arg("pairs").none())
      .def("links_by_class", &links_by_class)
      .def_prop_ro("groups",
                   [](const Topology& self) -> uint64_t {
                     const auto* groups = dynamic_cast<const Groups*>(&self);
                     return groups != nullptr ? self.size().nodes / groups->nodes_per_group() : 0;
                   })
      .def("most_routes", [](const Topology& self) { return groups_of(self).most_routes(); })
      .def("route_columns", &columns);
}

PacketFormat packet_format(const nb::dict& fields) {
  const auto whole = [&](const char* key) { return nb::cast<uint64_t>(fields[key]); };
  const auto time = [&](const char* key) { return from_seconds(nb::cast<double>(fields[key])); };
  const auto protocols = lossy::link_protocols();
  const auto protocol = std::ranges::find(protocols, nb::cast<std::string>(fields["protocol"]),
                                          &lossy::LinkProtocol::name);
  const bool is_coded = protocol != protocols.end() && protocol->is_coded;
  return {whole("payload"),
          whole("header"),
          whole("acknowledgement"),
          nb::cast<bool>(fields["host_headers"]),
          nb::cast<bool>(fields["cut_through"]),
          nb::cast<bool>(fields["output_queues"]),
          whole("buffer"),
          static_cast<uint32_t>(whole("virtual_channels")),
          protocol != protocols.end() ? &*protocol : nullptr,
          static_cast<uint32_t>(whole(is_coded ? "generation" : "window")),
          time("signing"),
          is_coded ? time("coding") : Time{}};
}

LinkCost link_cost(const PacketFormat& format, nb::handle given) {
  constexpr double kBits = 8;
  const auto [seconds, rate, loss, bit_errors, joules] = nb::cast<LinkFields>(given);
  const auto odds = [&](bool is_acknowledgement) {
    if (format.protocol == nullptr) return 1.0;
    const double bits = kBits * static_cast<double>(format.framed(is_acknowledgement));
    return (1 - loss) * std::exp(bits * std::log1p(-bit_errors));
  };
  return {from_seconds(seconds),
          Bandwidth::per_second(rate),
          {odds(false), odds(true)},
          kBits * joules};
}

void make_links(LinkCosts* self, const nb::dict& fields) {
  const PacketFormat format = packet_format(fields);
  LinkCosts costs{.host = link_cost(format, fields["host"]),
                  .shared_memory = link_cost(format, fields["shared_memory"]),
                  .packets = format};
  read_key(fields["node"], costs.node);
  const auto [rate, burst] = nb::cast<std::pair<double, Bytes>>(fields["node_limit"]);
  costs.node_limit = {Bandwidth::per_second(rate), burst};
  for (const nb::handle each : fields["by_class"])
    costs.by_class.push_back(link_cost(format, each));
  for (const auto [link, each] : nb::cast<nb::dict>(fields["changed"])) {
    costs.changed[nb::cast<LinkId>(link)] = link_cost(format, each);
  }
  for (const nb::handle link : fields["failed"]) costs.failed.insert(nb::cast<LinkId>(link));
  costs.switch_names = nb::cast<std::vector<std::string>>(fields["switch_names"]);
  new (self) LinkCosts(std::move(costs));
}

// Returns the link and the channel class of each hop of a route, including the two host links.
nb::list route(Fabric& fabric, Rank from, Rank to, uint64_t packet) {
  if (std::max(from, to) >= fabric.node_of_rank().size()) fail("there is no such rank");
  nb::list hops;
  for (const Hop& hop : fabric.route(from, to, packet))
    hops.append(nb::make_tuple(hop.link, hop.channel_class));
  return hops;
}

nb::dict used_links(const Usage& usage, const Fabric& fabric) {
  const Links& links = fabric.links();
  struct Row : Usage::OfLink {
    Hop hop;
  };
  std::vector<Row> rows;
  for (const auto& [link, used] : std::map(usage.links.begin(), usage.links.end()))
    rows.push_back({used, {link, used.link_class}});
  return Columns(rows)
      .add("link", [](const Row& row) { return row.hop.link; })
      .add("class", &Row::link_class)
      .add("from", [&](const Row& row) { return links.ends(row.hop).from; })
      .add("to", [&](const Row& row) { return links.ends(row.hop).to; })
      .add("bytes_per_s",
           [&](const Row& row) { return links.cost(row.hop).bandwidth.bytes_per_ps * 1e12; })
      .add("bytes", &Row::bytes)
      .add("active_s", [&](const Row& row) { return row.active_ps(links.goodput(row.hop)) / 1e12; })
      .add("stalled_s", &Row::stalled)
      .table;
}

std::vector<double> joules(const Usage& usage) {
  std::vector<double> by_class(usage.meter.joules.size());
  std::ranges::transform(usage.meter.joules, by_class.begin(), &Sum::value);
  return by_class;
}

nb::dict causes(const Usage& usage) {
  const std::vector rows(usage.causes.begin(), usage.causes.end());
  return Columns(rows)
      .add("link", [](const auto& row) { return row.first.link; })
      .add("rank", [](const auto& row) { return row.first.rank; })
      .add("call", [](const auto& row) { return row.first.call; })
      .add("bytes", [](const auto& row) { return row.second; })
      .table;
}

}  // namespace

void bind_network(nb::module_& module) {
  bind_topology(module);
  nb::list models;
  for (const NetworkModel& model : registry<NetworkModel>()) models.append(model.name);
  module.attr("NETWORK_MODELS") = models;
  nb::list protocols;
  for (const auto& protocol : lossy::link_protocols()) protocols.append(std::string(protocol.name));
  module.attr("LINK_PROTOCOLS") = protocols;
  nb::class_<LinkCosts>(module, "LinkCosts").def("__init__", &make_links);
  nb::class_<Fabric>(module, "Fabric")
      .def(nb::init<const Topology&, const std::string&, LinkCosts, std::vector<Node>, uint64_t>(),
           nb::keep_alive<1, 2>())
      .def_rw("is_exact", &Fabric::is_exact)
      .def_rw("has_windows", &Fabric::has_windows)
      .def("route", &route);
  nb::class_<Usage>(module, "Usage")
      .def(nb::init<bool, bool>(), nb::arg("by_link"), nb::arg("has_meter") = true)
      .def_prop_ro("joules", &joules)
      .def_prop_ro("port_s", [](const Usage& self) { return self.meter.port_ps.value() / 1e12; })
      .def_prop_ro("needed_packets", [](const Usage& self) { return self.meter.needed_packets; })
      .def_prop_ro("sent_packets",
                   [](const Usage& self) { return self.meter.sent_packets.value(); })
      .def_prop_ro("last_event_s", [](const Usage& self) { return to_seconds(self.last_event); })
      .def("repeat", &Usage::repeat)
      .def("links", &used_links)
      .def("causes", &causes);
}

}  // namespace foretrace::bindings
