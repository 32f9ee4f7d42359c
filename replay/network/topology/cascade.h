// Cray's Cascade dragonfly. Its shape is the number of groups and the number of global links
// between each pair of groups. A group has 6 rows of 16 switches, each with four nodes and ten
// global ports. A switch has one cable to every other switch in its row, and three cables to every
// other switch in its column. Within a group, a route takes either the row or the column first.
#pragma once

#include "replay/network/topology/groups.h"
#include "replay/support/append.h"

namespace foretrace {

class Cascade final : public Groups {
 public:
  explicit Cascade(const std::vector<uint32_t>& shape)
      : Groups(layout_of(shape.at(0), shape.at(1)), {{"row"}, {"column", kTrunk}, {"global"}}) {}

  [[nodiscard]] uint32_t candidates() const override { return 2; }

 private:
  static constexpr uint32_t kColumns = 16;
  static constexpr uint32_t kRows = 6;
  static constexpr uint32_t kSwitches = kColumns * kRows;
  static constexpr uint32_t kPorts = kColumns + kRows;
  static constexpr uint32_t kTrunk = 3;
  static constexpr uint32_t kGlobalPorts = 10 * kSwitches;

  static Layout layout_of(uint64_t groups, uint64_t links_per_pair) {
    if ((groups - 1) * links_per_pair > kGlobalPorts) {
      fail("a group has ", kGlobalPorts, " global ports, too few for ", links_per_pair,
           " links to each of ", groups - 1, " others");
    }
    return {.groups = groups,
            .switches = kSwitches,
            .leaves = kSwitches,
            .nodes_per_leaf = 4,
            .first_global = 0,
            .global_ports = (groups - 1) * links_per_pair,
            .local_link_ids = kSwitches * kPorts,
            .local_cables = kSwitches * (kColumns - 1 + kTrunk * (kRows - 1)) / 2,
            .local_diameter = 2,
            .inner_ways = 2,
            .outer_ways = 2};
  }

  void local_route(Switch from, Switch to, uint32_t way, std::vector<Hop>& hops) const override {
    const Switch corner =
        way == 0 ? from - from % kColumns + to % kColumns : to - to % kColumns + from % kColumns;
    const auto go = [&](Switch here, Switch there) {
      if (here == there) return;
      const bool in_row = here / kColumns == there / kColumns;
      const uint32_t port = in_row ? there % kColumns : kColumns + there / kColumns;
      append(hops, here * kPorts + port, in_row ? 0U : 1U);
    };
    go(from, corner);
    go(corner, to);
  }

  [[nodiscard]] std::optional<LinkEnds> local_ends(LinkId link) const override {
    const Switch from = link / kPorts;
    const uint32_t port = link % kPorts;
    const Switch to = port < kColumns ? from - from % kColumns + port
                                      : (port - kColumns) * kColumns + from % kColumns;
    if (from == to) return std::nullopt;
    return LinkEnds{from, to, port < kColumns ? 0U : 1U};
  }
};

}  // namespace foretrace
