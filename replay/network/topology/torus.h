// A torus or mesh with any number of dimensions. A route takes the shorter way round each ring. As
// on Cray's tori, it uses one channel class for the whole ring: class 1 if it crosses the
// wrap-around link, class 0 if it crosses the link opposite that link, and otherwise either class.
// No route is long enough to cross both links.
#pragma once

#include <algorithm>

#include "replay/network/topology/grid.h"
#include "replay/support/append.h"

namespace foretrace {

class Torus final : public Grid {
 public:
  Torus(const Shape& shape, bool wraps) : Grid(shape, [](uint32_t) { return 2; }), wraps_(wraps) {
    for (const Dimension& line : dimensions()) {
      const uint64_t gaps = is_ring(line) ? line.length : line.length - 1;
      size_.cables += size_.switches / line.length * gaps * line.parallel;
    }
  }

  void cross(Switch at, uint32_t axis, uint32_t there, Leeway leeway,
             std::vector<Hop>& hops) const override {
    const Dimension& line = dimensions()[axis];
    uint32_t here = line.coordinate(at);
    const uint32_t upwards = there >= here ? there - here : there + line.length - here;
    const bool up = is_ring(line) ? 2 * upwards + leeway.direction <= line.length : there > here;
    const Switch corner = at - here * line.stride;
    const uint32_t middle = (line.length - 1) / 2;
    uint32_t channel_class = (here <= middle) == (there <= middle) ? leeway.channel_class : 0;
    if (up != (there > here)) channel_class = 1;
    while (here != there) {
      const bool closes = here == (up ? line.length - 1 : 0);
      append(hops, link(corner + here * line.stride, line, up ? 0 : 1), axis, channel_class);
      if (closes) {
        here = line.length - 1 - here;
      } else {
        here = up ? here + 1 : here - 1;
      }
    }
  }

  [[nodiscard]] bool has_ties() const override {
    return std::ranges::any_of(
        dimensions(), [&](const Dimension& line) { return is_ring(line) && line.length % 2 == 0; });
  }
  [[nodiscard]] uint32_t channel_classes() const override { return wraps_ ? 2 : 1; }

  [[nodiscard]] std::optional<LinkEnds> ends(LinkId link) const override {
    const auto [at, axis, way] = port_of(link);
    const Dimension& line = dimensions()[axis];
    const uint32_t here = line.coordinate(at);
    if (!is_ring(line) && here == (way == 0 ? line.length - 1 : 0)) return std::nullopt;
    const uint32_t there = (here + (way == 0 ? 1 : line.length - 1)) % line.length;
    return LinkEnds{at, line.moved(at, there), axis};
  }

  [[nodiscard]] uint32_t distance(Switch from, Switch to) const override {
    uint32_t hops = 0;
    for (const Dimension& line : dimensions()) {
      const uint32_t here = from % line.length;
      const uint32_t there = to % line.length;
      const uint32_t apart = std::max(here, there) - std::min(here, there);
      hops += wraps_ ? std::min(apart, line.length - apart) : apart;
      from /= line.length;
      to /= line.length;
    }
    return hops;
  }

  [[nodiscard]] uint64_t diameter() const override {
    uint64_t hops = 0;
    for (const Dimension& line : dimensions()) hops += wraps_ ? line.length / 2 : line.length - 1;
    return hops;
  }

  // The shift is just under half way round the last dimension, as in tornado traffic.
  [[nodiscard]] uint64_t adversarial_shift() const override {
    const uint32_t length = dimensions().back().length;
    return size_.nodes / length * std::max<uint32_t>((length - 1) / 2, 1);
  }

 private:
  // A dimension of length 2 has a single cable and no wrap-around link.
  [[nodiscard]] bool is_ring(const Dimension& line) const { return wraps_ && line.length > 2; }

  bool wraps_;
};

}  // namespace foretrace
