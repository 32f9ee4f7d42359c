// What all dragonflies share: equal groups of switches, with as many global links between each two.
//
// A group's global port q leads to the group 1 + q mod (groups - 1) further on, and its ports are
// spread evenly over the switches that have any. So every group looks the same, and a link's number
// is its group's times the links of a group, plus its number in the group. A minimal route has at
// most one global link.
#pragma once

#include <utility>
#include <vector>

#include "replay/network/topology/topology.h"

namespace foretrace {

class Groups : public Topology {
 public:
  struct Layout {
    uint64_t groups;
    uint64_t switches;
    uint64_t leaves;  // the first switches of a group, which have the nodes
    uint64_t nodes_per_leaf;
    uint64_t first_global;  // the first switch that has global ports
    uint64_t global_ports;  // of a group
    uint64_t local_link_ids;
    uint64_t local_cables;
    uint32_t local_diameter;
    // The ways through a group: between two leaves, and between a leaf and a global port.
    uint32_t inner_ways = 1;
    uint32_t outer_ways = 1;
  };

  [[nodiscard]] uint32_t nodes_per_group() const { return layout_.leaves * layout_.nodes_per_leaf; }

  // Minimal routes between two leaves, by number. Several numbers may give one route.
  [[nodiscard]] uint32_t minimal_routes(Switch from, Switch to) const;
  void minimal_route(Switch from, Switch to, uint32_t number, std::vector<Hop>& hops) const;
  // The leaves through which Valiant routes go: those of the other groups, or, within a group or
  // without a third, those of the first leaf's own.
  [[nodiscard]] uint32_t intermediates(Switch from, Switch to) const;
  [[nodiscard]] Switch intermediate(Switch from, Switch to, uint32_t number) const;
  // The most minimal and Valiant routes between the first and the last group.
  [[nodiscard]] std::pair<uint64_t, uint64_t> most_routes() const;
  // How many minimal and how many Valiant routes UGAL compares.
  [[nodiscard]] virtual uint32_t candidates() const { return 1; }

  [[nodiscard]] Switch switch_of(Node node) const final;
  [[nodiscard]] NodeRange nodes_of(Switch at) const final;
  [[nodiscard]] std::optional<LinkEnds> ends(LinkId link) const final;
  [[nodiscard]] uint32_t distance(Switch from, Switch to) const final;
  [[nodiscard]] uint64_t diameter() const final;
  [[nodiscard]] uint64_t adversarial_shift() const final {
    return layout_.groups > 1 ? nodes_per_group() : layout_.nodes_per_leaf;
  }

 protected:
  // The last class is that of the global links.
  Groups(const Layout& layout, std::vector<LinkClass> link_classes);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  // In the first group. `from` and `to` differ.
  virtual void local_route(Switch from, Switch to, uint32_t way, std::vector<Hop>& hops) const = 0;
  [[nodiscard]] virtual std::optional<LinkEnds> local_ends(LinkId link) const = 0;

 private:
  [[nodiscard]] uint32_t group_of(Switch at) const { return at / layout_.switches; }
  [[nodiscard]] bool has_third_group(Switch from, Switch to) const {
    return layout_.groups > 2 && group_of(from) != group_of(to);
  }
  [[nodiscard]] LinkEnds global_ends(uint32_t group, uint32_t port) const;
  void within_group(Switch from, Switch to, uint32_t way, std::vector<Hop>& hops) const;

  Layout layout_;
  uint32_t links_per_pair_ = 0;
  uint32_t used_ports_ = 0;
  uint32_t links_per_group_ = 0;
  mutable std::vector<Hop> scratch_;
};

}  // namespace foretrace
