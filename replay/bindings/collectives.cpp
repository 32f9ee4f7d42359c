#include "replay/bindings/collectives.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <numeric>

#include "replay/exports/exports.h"
#include "replay/sources/op_file.h"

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
};

// Each round as (label, receives, sends), and each send as (to, bytes, combines, parts).
nb::list rounds_of(const Description& what, uint32_t self, uint32_t root, Bytes block,
                   const std::vector<std::tuple<bool, uint32_t, uint32_t, Bytes>>& sizes) {
  const auto kind = static_cast<Collective>(std::ranges::find(kCollectiveNames, what.operation) -
                                            kCollectiveNames.begin());
  std::vector<PeerBytes> peers;
  peers.reserve(sizes.size());
  for (const auto& run : sizes) peers.push_back(std::make_from_tuple<PeerBytes>(run));
  std::vector<Rank> members(what.node_of_rank.size());
  std::iota(members.begin(), members.end(), 0);
  const auto named = [&](Collective, uint32_t) {
    return std::vector<Choice>{{0, &find_schedule(kind, what.algorithm)}};
  };
  Planner planner(named, what.node_of_rank);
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
    nb::list sends;
    for (const Round::Send& send : round.sends) {
      const auto [first, count, of, bit] = send.parts;
      sends.append(nb::make_tuple(send.to, running.bytes(send), send.action == Action::kCombine,
                                  nb::make_tuple(first, count, of, bit)));
    }
    rounds.append(nb::make_tuple(round.label, round.receives, sends));
  }
  return rounds;
}

nb::list export_ops(const OpFile& file, const std::string& format, const NamedRules& rules,
                    std::vector<Node> node_of_rank, const std::string& path) {
  const Rules chosen = to_rules(rules);
  const exports::Input input{file, chosen, std::move(node_of_rank)};
  return texts(format == "goal" ? exports::write_goal(input, path)
                                : exports::write_simgrid(input, path));
}

}  // namespace

Rules to_rules(const NamedRules& named) {
  return [named](Collective collective, uint32_t ranks) {
    std::vector<Choice> choices;
    for (const auto& [below, name] : named(std::string(name_of(collective)), ranks)) {
      choices.push_back({below, &find_schedule(collective, name)});
    }
    return choices;
  };
}

void bind_collectives(nb::module_& module) {
  module.def("algorithms", &algorithm_names);
  nb::class_<Description>(module, "Schedule")
      .def(nb::init<std::string, std::string, std::vector<Node>, uint32_t>())
      .def("rounds", &rounds_of);
  module.def("export", &export_ops);
}

}  // namespace foretrace::bindings
