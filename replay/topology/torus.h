// A torus or mesh of any dimension. Switches are numbered with the first dimension fastest.
// Routing is by dimension order; on a torus it takes the shorter way, upwards on a tie.
#pragma once

#include <cstdint>
#include <vector>

#include "replay/topology/topology.h"

namespace foretrace {

class Torus final : public Topology {
 public:
  Torus(const std::vector<uint32_t>& shape, uint32_t nodes_per_switch, bool wraps)
      : nodes_per_switch_(nodes_per_switch) {
    size_.switches = 1;
    for (const uint32_t length : shape) {
      // A ring of two is one cable.
      dimensions_.push_back({length, static_cast<uint32_t>(size_.switches), wraps && length > 2});
      size_.switches = grow(size_.switches, length, kMostNodes, "nodes");
    }
    size_.nodes = grow(size_.switches, nodes_per_switch, kMostNodes, "nodes");
    size_.link_ids = grow(size_.switches, 2 * shape.size(), kMostLinks, "links");
    size_.link_classes = static_cast<uint32_t>(shape.size());
    for (const Dimension& line : dimensions_) {
      size_.cables += size_.switches / line.length * (line.wraps ? line.length : line.length - 1);
      size_.diameter += line.wraps ? line.length / 2 : line.length - 1;
    }
  }

  void route(Node from, Node to, std::vector<Hop>& hops) const override {
    uint32_t at = from / nodes_per_switch_;
    uint32_t origin = at;
    uint32_t goal = to / nodes_per_switch_;
    for (uint32_t axis = 0; origin != goal; ++axis) {
      const uint32_t length = dimensions_[axis].length;
      at = walk(at, axis, origin % length, goal % length, hops);
      origin /= length;
      goal /= length;
    }
  }

 private:
  struct Dimension {
    uint32_t length;
    uint32_t stride;
    bool wraps;
  };

  // Moves switch `at` from one coordinate to another along `axis`, and returns where it ends.
  uint32_t walk(uint32_t at, uint32_t axis, uint32_t here, uint32_t there,
                std::vector<Hop>& hops) const {
    const Dimension& line = dimensions_[axis];
    const uint32_t upwards = there >= here ? there - here : there + line.length - here;
    const bool up = line.wraps ? 2 * upwards <= line.length : there > here;
    const uint32_t corner = at - here * line.stride;
    while (here != there) {
      const uint32_t port = 2 * axis + (up ? 0 : 1);
      hops.push_back({(corner + here * line.stride) * 2 * size_.link_classes + port, axis});
      if (up) {
        here = here + 1 == line.length ? 0 : here + 1;
      } else {
        here = (here == 0 ? line.length : here) - 1;
      }
    }
    return corner + there * line.stride;
  }

  std::vector<Dimension> dimensions_;
  uint32_t nodes_per_switch_;
};

}  // namespace foretrace
