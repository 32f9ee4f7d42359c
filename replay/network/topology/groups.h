// The base class of all dragonflies: identical groups of switches, with the same number of global
// links between every pair of groups.
//
// Global port q of group g leads to group (g + 1 + q mod (groups - 1)) mod groups. A group's global
// ports are spread evenly over the switches that have such ports. Every group therefore looks the
// same, and link id = group × links per group + the link's index in its group. A minimal route has
// at most one global link.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "replay/network/topology/topology.h"
#include "replay/support/divisor.h"

namespace foretrace {

class Groups : public Topology {
 public:
  struct Layout {
    uint64_t groups;
    uint64_t switches;  // per group
    uint64_t leaves;    // switches per group that have nodes; they are numbered first
    uint64_t nodes_per_leaf;
    uint64_t first_global;  // the first switch that has global ports
    uint64_t global_ports;  // per group
    uint64_t local_link_ids;
    uint64_t local_cables;
    uint32_t local_diameter;
    // The number of routes within a group: between two leaves (inner), and between a leaf and a
    // global port (outer).
    uint32_t inner_ways = 1;
    uint32_t outer_ways = 1;
  };

  [[nodiscard]] uint32_t nodes_per_group() const { return layout_.leaves * layout_.nodes_per_leaf; }

  // minimal_routes() counts the minimal routes between two leaves, and minimal_route() appends the
  // route with a given number. Several numbers may give the same route.
  [[nodiscard]] uint32_t minimal_routes(Switch from, Switch to) const {
    if (group_of(from) == group_of(to)) return layout_.inner_ways;
    return links_per_pair_ * layout_.outer_ways * layout_.outer_ways;
  }

  void minimal_route(Switch from, Switch to, uint32_t number, std::vector<Hop>& hops) const {
    const uint32_t group = group_of(from);
    if (group == group_of(to)) return within_group(from, to, number, hops);
    const uint32_t ahead = (group_of(to) + layout_.groups - group - 1) % layout_.groups;
    const uint32_t port = number % links_per_pair_ * (layout_.groups - 1) + ahead;
    const uint32_t ways = number / links_per_pair_;
    const LinkEnds global = global_ends(group, port);
    within_group(from, global.from, ways % layout_.outer_ways, hops);
    hops.push_back({static_cast<LinkId>(group * links_per_group_ + layout_.local_link_ids + port),
                    global.link_class});
    within_group(global.to, to, ways / layout_.outer_ways, hops);
  }

  // intermediates() counts the leaves through which a Valiant route can go, and intermediate()
  // returns one of them. They are the leaves of all groups that contain neither end. If both ends
  // are in one group, or there is no third group, they are the leaves in the group of `from`.
  [[nodiscard]] uint32_t intermediates(Switch from, Switch to) const {
    return layout_.leaves * (has_third_group(from, to) ? layout_.groups - 2 : 1);
  }

  [[nodiscard]] Switch intermediate(Switch from, Switch to, uint32_t number) const {
    uint32_t group = group_of(from);
    if (has_third_group(from, to)) {
      group = number / by_leaves_;
      group += group >= std::min(group_of(from), group_of(to)) ? 1 : 0;
      group += group >= std::max(group_of(from), group_of(to)) ? 1 : 0;
    }
    return group * layout_.switches + number % by_leaves_;
  }

  // Returns upper bounds on the numbers of minimal routes and of Valiant routes between the first
  // and the last group.
  [[nodiscard]] std::pair<uint64_t, uint64_t> most_routes() const {
    const Switch last = switch_of(static_cast<Node>(size_.nodes - 1));
    const Switch via = intermediate(0, last, 0);
    return {minimal_routes(0, last),
            uint64_t{minimal_routes(0, via)} * minimal_routes(via, last) * intermediates(0, last)};
  }

  // Returns how many minimal routes UGAL compares. It compares the same number of Valiant routes.
  [[nodiscard]] virtual uint32_t candidates() const { return 1; }

  [[nodiscard]] Switch switch_of(Node node) const final {
    const uint32_t leaf = node / layout_.nodes_per_leaf;
    return leaf / layout_.leaves * layout_.switches + leaf % layout_.leaves;
  }

  [[nodiscard]] NodeRange nodes_of(Switch at) const final {
    const uint32_t leaf = at % layout_.switches;
    const auto each = static_cast<uint32_t>(layout_.nodes_per_leaf);
    if (leaf >= layout_.leaves) return {0, 0};
    return {group_of(at) * nodes_per_group() + leaf * each, each};
  }

  [[nodiscard]] std::optional<LinkEnds> ends(LinkId link) const final {
    const uint32_t group = link / links_per_group_;
    const uint32_t own = link % links_per_group_;
    if (own >= layout_.local_link_ids) return global_ends(group, own - layout_.local_link_ids);
    std::optional<LinkEnds> found = local_ends(own);
    if (found) {
      found->from += group * layout_.switches;
      found->to += group * layout_.switches;
    }
    return found;
  }

  [[nodiscard]] uint32_t distance(Switch from, Switch to) const final {
    scratch_.clear();
    minimal_route(from, to, 0, scratch_);
    return scratch_.size();
  }

  [[nodiscard]] uint64_t diameter() const final {
    if (layout_.groups == 1) return layout_.local_diameter;
    return 1 + 2 * (layout_.first_global > 0 ? 1 : layout_.local_diameter);
  }

  [[nodiscard]] uint64_t adversarial_shift() const final {
    return layout_.groups > 1 ? nodes_per_group() : layout_.nodes_per_leaf;
  }

 protected:
  // The last entry of `link_classes` is the class of the global links.
  Groups(const Layout& layout, std::vector<LinkClass> link_classes) : layout_(layout) {
    link_classes_ = std::move(link_classes);
    size_.switches = grow(layout.switches, layout.groups, kMostNodes, "switches");
    size_.nodes = grow(layout.leaves * layout.groups, layout.nodes_per_leaf, kMostNodes, "nodes");
    if (layout.global_ports + 1 < layout.groups) {
      fail("a group has ", layout.global_ports, " global ports, which cannot reach ",
           layout.groups - 1, " other groups");
    }
    const uint64_t others = layout.groups - 1;
    const uint64_t per_pair = others > 0 ? layout.global_ports / others : 0;
    size_.link_ids =
        grow(layout.local_link_ids + per_pair * others, layout.groups, kMostLinks, "links");
    by_switches_ = Divisor(layout.switches);
    by_leaves_ = Divisor(layout.leaves);
    links_per_pair_ = per_pair;
    used_ports_ = per_pair * others;
    links_per_group_ = size_.link_ids / layout.groups;
    size_.cables = layout.groups * layout.local_cables + layout.groups * used_ports_ / 2;
  }

  [[nodiscard]] const Layout& layout() const { return layout_; }
  // Appends local route number `way` between two different switches of group 0.
  virtual void local_route(Switch from, Switch to, uint32_t way, std::vector<Hop>& hops) const = 0;
  [[nodiscard]] virtual std::optional<LinkEnds> local_ends(LinkId link) const = 0;

 private:
  [[nodiscard]] uint32_t group_of(Switch at) const { return at / by_switches_; }
  [[nodiscard]] bool has_third_group(Switch from, Switch to) const {
    return layout_.groups > 2 && group_of(from) != group_of(to);
  }
  [[nodiscard]] LinkEnds global_ends(uint32_t group, uint32_t port) const {
    const auto holder = [&](uint64_t its_group, uint64_t its_port) {
      const uint64_t spread = its_port * (layout_.switches - layout_.first_global) / used_ports_;
      return static_cast<Switch>(its_group * layout_.switches + layout_.first_global + spread);
    };
    const uint64_t others = layout_.groups - 1;
    const uint64_t ahead = port % others;
    return {holder(group, port),
            holder((group + ahead + 1) % layout_.groups, port - ahead + (others - 1 - ahead)),
            static_cast<uint32_t>(link_classes_.size() - 1)};
  }

  void within_group(Switch from, Switch to, uint32_t way, std::vector<Hop>& hops) const {
    if (from == to) return;
    const size_t before = hops.size();
    local_route(from % by_switches_, to % by_switches_, way, hops);
    for (Hop& hop : std::span(hops).subspan(before)) hop.link += group_of(from) * links_per_group_;
  }

  Layout layout_;
  Divisor by_switches_, by_leaves_;
  uint32_t links_per_pair_ = 0;
  uint32_t used_ports_ = 0;
  uint32_t links_per_group_ = 0;
  mutable std::vector<Hop> scratch_;
};

}  // namespace foretrace
