// Binds the rules and schedules of collectives, and the exports that use them.
#include <numeric>

#include "replay/bindings/machine_keys.h"
#include "replay/prediction/exports/exports.h"

namespace foretrace::bindings {
namespace {

using namespace collectives;

std::vector<std::string_view> names_in(CollectiveSet set) {
  std::vector<std::string_view> names;
  for (size_t kind = 0; kind < kCollectiveNames.size(); ++kind) {
    if (set.contains(static_cast<Collective>(kind))) names.emplace_back(kCollectiveNames.at(kind));
  }
  return names;
}

std::map<std::string_view, std::vector<std::string_view>> algorithm_names() {
  std::map<std::string_view, std::vector<std::string_view>> names;
  for (const Algorithm& algorithm : registry<Algorithm>()) {
    for (const std::string_view collective : names_in(algorithm.collectives))
      names[collective].push_back(algorithm.name);
  }
  return names;
}

// The fields of a Rule, with the collective and its algorithm given by name.
using RuleFields = std::tuple<std::string, uint32_t, uint8_t, uint8_t,
                              std::vector<std::pair<double, SizeLimit::Scale>>, std::string>;

void make_rules(Rules* self, const std::vector<RuleFields>& rows, const Coding& coding) {
  Rules rules{.coding = coding};
  for (const auto& [name, ranks, required, excluded, limits, algorithm] : rows) {
    const Collective kind = collective_named(name);
    rules.list.push_back({kind, ranks, required, excluded, {}, &find_schedule(kind, algorithm)});
    for (const auto& [bytes, scale] : limits) rules.list.back().limits.push_back({bytes, scale});
  }
  new (self) Rules(std::move(rules));
}

// Returns the name of the algorithm that the rules choose for such a call.
std::string_view chosen(const Rules& rules, std::string_view name, uint32_t ranks, uint32_t nodes,
                        uint8_t properties, double bytes) {
  const Collective kind = collective_named(name);
  const std::vector<Choice> choices = rules.choices(kind, ranks, nodes, properties);
  const Choice choice =
      *std::ranges::find_if(choices, [&](Choice each) { return bytes < each.below; });
  const auto is_chosen = [&](const Algorithm& each) {
    return each.collectives.contains(kind) && each.schedule == choice.schedule;
  };
  return std::ranges::find_if(registry<Algorithm>(), is_chosen)->name;
}

struct Description {
  std::string operation;
  std::string algorithm;
  std::vector<Node> node_of_rank;
  uint32_t first_side;
  Coding coding = {};
};

// Returns, for each network-coded value, the one or two ranks whose blocks it combines.
nb::list owners_of(std::span<const Value> values) {
  nb::list owners;
  for (const auto [one, other] : values) {
    owners.append(other == kNoRank ? nb::tuple(nb::make_tuple(one))
                                   : nb::tuple(nb::make_tuple(one, other)));
  }
  return owners;
}

// Returns one rank's rounds, for the tests. A round is (receives, sends, xors). A receive is (from,
// tag), and a send (to, tag, bytes, combines, parts), with a list of values for parts that are to
// be decoded.
nb::list rounds_of(const Description& what, uint32_t self, uint32_t root, Bytes block,
                   const std::vector<std::tuple<bool, uint32_t, uint32_t, Bytes>>& sizes) {
  const Collective kind = collective_named(what.operation);
  std::vector<PeerBytes> peers;
  peers.reserve(sizes.size());
  for (const auto& run : sizes) peers.push_back(std::make_from_tuple<PeerBytes>(run));
  std::vector<Rank> members(what.node_of_rank.size());
  std::iota(members.begin(), members.end(), 0);
  Rules rules{.coding = what.coding};
  if (what.first_side == 0)
    rules.list.push_back({kind, 0, 0, 0, {}, &find_schedule(kind, what.algorithm)});
  Planner planner(rules, what.node_of_rank);
  Running running;
  planner.start({.collective = kind,
                 .has_peers = block == 0 && kind != Collective::kBarrier,
                 .position = self,
                 .root = root,
                 .bytes = block,
                 .peers = peers},
                true, members, what.first_side, running);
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

nb::list export_ops(const Ops& ops, const std::string& format, const Rules& rules,
                    std::vector<Node> node_of_rank, const std::string& path) {
  const exports::Input input{ops, rules, std::move(node_of_rank)};
  return texts(format == "goal" ? exports::write_goal(input, path)
                                : exports::write_simgrid(input, path));
}

void make_coding(Coding* self, uint32_t ranks_a_switch, std::vector<uint32_t> shape, bool wraps,
                 std::vector<uint32_t> group, std::vector<uint32_t> spot, uint8_t combining) {
  new (self) Coding{ranks_a_switch,   std::move(shape), wraps,
                    std::move(group), std::move(spot),  static_cast<Combining>(combining)};
}

// Returns the size of the grid, the size of a group, and the coding nodes' places along each axis.
nb::tuple grouping_of(const Coding& coding, uint32_t ranks, bool is_coded) {
  const Grouping found(coding, ranks, is_coded);
  return nb::make_tuple(found.lengths, found.members, found.spots);
}

}  // namespace

void bind_collectives(nb::module_& module) {
  module.def("algorithms", &algorithm_names);
  module.attr("HOLDING_COLLECTIVES") = names_in(kHoldingAll);
  nb::class_<Coding>(module, "Coding").def("__init__", &make_coding).def("grouping", &grouping_of);
  nb::enum_<Property>(module, "Property", nb::is_arithmetic(), nb::is_flag())
      .value("BLOCKING", kIsBlocking)
      .value("IN_PLACE", kIsInPlace)
      .value("BUILT_IN", kIsBuiltIn)
      .value("NARROW", kIsNarrow)
      .value("COMMUTES", kCommutes)
      .value("POWER_OF_TWO", kIsPowerOfTwo)
      .value("ONE_NODE", kIsOneNode)
      .value("SHARES_NODES", kSharesNodes);
  using enum SizeLimit::Scale;
  nb::enum_<SizeLimit::Scale>(module, "Scale")
      .value("FIXED", kFixed)
      .value("OVER_RANKS", kOverRanks)
      .value("TIMES_RANKS", kTimesRanks)
      .value("TIMES_POWER_OF_TWO", kTimesPowerOfTwo)
      .value("TIMES_NODES", kTimesNodes);
  nb::class_<Rules>(module, "Rules").def("__init__", &make_rules).def("chosen", &chosen);
  nb::class_<Description>(module, "Schedule")
      .def(nb::init<std::string, std::string, std::vector<Node>, uint32_t>())
      .def_rw("coding", &Description::coding)
      .def("rounds", &rounds_of);
  module.def("export", &export_ops);
}

}  // namespace foretrace::bindings
