// Switches and the links between them. Routes come from arithmetic, never from tables.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "replay/core/units.h"

namespace foretrace {

// One direction of a cable.
using LinkId = uint32_t;

inline constexpr uint64_t kMostNodes = 1 << 24;
inline constexpr uint64_t kMostLinks = 1 << 28;

struct Hop {
  LinkId link;
  uint32_t link_class;  // the dimension of a torus, the level of a fat tree
};

struct TopologySize {
  uint64_t nodes = 0;
  uint64_t switches = 0;
  uint64_t cables = 0;  // between switches
  uint64_t diameter = 0;
  uint64_t link_ids = 0;
  uint32_t link_classes = 0;
};

class Topology {
 public:
  virtual ~Topology() = default;

  [[nodiscard]] const TopologySize& size() const { return size_; }
  // Appends the links from the switch of one node to the switch of another.
  virtual void route(Node from, Node to, std::vector<Hop>& hops) const = 0;

 protected:
  TopologySize size_;
};

// Multiplies a count of nodes or links, and refuses one past `limit`.
inline uint64_t grow(uint64_t count, uint64_t factor, uint64_t limit, const char* things) {
  if (factor == 0) fail("a size in the shape is 0");
  if (factor > limit / count) fail("the shape has more than the limit of ", limit, " ", things);
  return count * factor;
}

// `shape` is a torus's or mesh's sizes, or a fat tree's down, up, down, up, ... down.
std::unique_ptr<Topology> make_topology(const std::string& name, const std::vector<uint32_t>& shape,
                                        uint32_t nodes_per_switch);

}  // namespace foretrace
