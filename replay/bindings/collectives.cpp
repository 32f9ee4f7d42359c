#include "replay/bindings/collectives.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <numeric>

#include "replay/ops/op_file.h"
#include "replay/prediction/exports/exports.h"

namespace foretrace::bindings {
namespace {

using namespace collectives;

std::map<std::string_view, std::vector<std::string_view>> algorithm_names() {
  std::map<std::string_view, std::vector<std::string_view>> names;
  for (const Algorithm& algorithm : algorithms()) {
    names[name_of(algorithm.collective)].push_back(algorithm.name);
  }
  return names;
}

struct Description {
  std::string operation;
  std::string algorithm;
  std::vector<Node> node_of_rank;
  uint32_t first_side;
  Coding coding = {};
};

// Each value as the ranks whose blocks are in it.
nb::list owners_of(std::span<const Value> values) {
  nb::list owners;
  for (const auto [one, other] : values) {
    owners.append(other == kNoRank ? nb::tuple(nb::make_tuple(one))
                                   : nb::tuple(nb::make_tuple(one, other)));
  }
  return owners;
}

// Each round as (receives, sends, xors). A receive is (from, tag), and a send (to, tag, bytes,
// combines, parts), with a list of values for parts that are to be decoded.
nb::list rounds_of(const Description& what, uint32_t self, uint32_t root, Bytes block,
                   const std::vector<std::tuple<bool, uint32_t, uint32_t, Bytes>>& sizes) {
  const auto kind = static_cast<Collective>(std::ranges::find(kCollectiveNames, what.operation) -
                                            kCollectiveNames.begin());
  std::vector<PeerBytes> peers;
  peers.reserve(sizes.size());
  for (const auto& run : sizes) peers.push_back(std::make_from_tuple<PeerBytes>(run));
  std::vector<Rank> members(what.node_of_rank.size());
  std::iota(members.begin(), members.end(), 0);
  const auto named = [&](Collective, uint32_t, Form) {
    return std::vector<Choice>{{0, &find_schedule(kind, what.algorithm)}};
  };
  Planner planner({named, what.coding}, what.node_of_rank);
  Running running;
  planner.start({.has_peers = block == 0 && kind != Collective::kBarrier,
                 .collective = kind,
                 .peer = root,
                 .position = self,
                 .bytes = block,
                 .peers = peers},
                members, what.first_side, running);
  nb::list rounds;
  for (Round round; running.is_active();) {
    running.next(round);
    nb::list receives;
    for (const auto [from, nth] : round.receives)
      receives.append(nb::make_tuple(from, round.tag(nth)));
    nb::list sends;
    for (const Round::Send& send : round.sends) {
      const auto [first, count, of, bit] = send.parts;
      nb::object parts = nb::make_tuple(first, count, of, bit);
      if (send.action == Action::kDecode) parts = owners_of(round.carried(send));
      sends.append(nb::make_tuple(send.to, round.tag(send.nth), running.bytes(round, send),
                                  send.action == Action::kCombine, parts));
    }
    rounds.append(nb::make_tuple(receives, sends, owners_of(round.xors)));
  }
  return rounds;
}

nb::list export_ops(const Ops& ops, const std::string& format, const NamedRules& rules,
                    const Coding& coding, std::vector<Node> node_of_rank, const std::string& path) {
  const Rules chosen = to_rules(rules, coding);
  const exports::Input input{ops, chosen, std::move(node_of_rank)};
  return texts(format == "goal" ? exports::write_goal(input, path)
                                : exports::write_simgrid(input, path));
}

void make_coding(Coding* self, uint32_t ranks_a_switch, std::vector<uint32_t> shape, bool wraps,
                 std::vector<uint32_t> group, std::vector<uint32_t> spot, uint8_t combining) {
  new (self) Coding{ranks_a_switch,   std::move(shape), wraps,
                    std::move(group), std::move(spot),  static_cast<Combining>(combining)};
}

// The grid, a group, and the coding nodes' spots along each axis.
nb::tuple grouping_of(const Coding& coding, uint32_t ranks, bool is_coded) {
  const Grouping found(coding, ranks, is_coded);
  return nb::make_tuple(found.lengths, found.members, found.spots);
}

}  // namespace

Rules to_rules(const NamedRules& named, const Coding& coding) {
  const auto by_name = [named](Collective collective, uint32_t ranks, Form form) {
    std::vector<Choice> choices;
    for (const auto& [below, name] : named(std::string(name_of(collective)), ranks, form)) {
      choices.push_back({below, &find_schedule(collective, name)});
    }
    return choices;
  };
  return {by_name, coding};
}

void bind_collectives(nb::module_& module) {
  module.def("algorithms", &algorithm_names);
  nb::class_<Coding>(module, "Coding").def("__init__", &make_coding).def("grouping", &grouping_of);
  nb::class_<Description>(module, "Schedule")
      .def(nb::init<std::string, std::string, std::vector<Node>, uint32_t>())
      .def_rw("coding", &Description::coding)
      .def("rounds", &rounds_of);
  module.def("export", &export_ops);
}

}  // namespace foretrace::bindings
