// Dimension-order routing for a torus, mesh or HyperX. As on Cray's Gemini, a route chooses among
// the parallel links of a dimension. If the destination is exactly half way round a ring, a
// deterministic route goes up from an even coordinate and down from an odd coordinate, which loads
// both directions equally. The other schemes alternate between the two directions.
#pragma once

#include <cstdlib>
#include <numeric>

#include "replay/network/routing/routing.h"
#include "replay/network/topology/grid.h"

namespace foretrace {

class DimensionOrder final : public Routing {
 public:
  DimensionOrder(const Grid& grid, Pick pick)
      : Routing(pick, even_pieces(grid)), grid_(grid), classes_(grid.channel_classes()) {}

  void route(const Trip& trip, std::vector<Hop>& hops) override {
    Switch at = grid_.switch_of(trip.from);
    const Switch goal = grid_.switch_of(trip.to);
    const uint32_t spare_class = mix(trip.from, trip.to) & (classes_ - 1);
    for (uint32_t axis = 0; at != goal; ++axis) {
      const Grid::Dimension& line = grid_.dimensions()[axis];
      const uint32_t there = line.coordinate(goal);
      const Switch next = line.moved(at, there);
      if (next == at) continue;
      size_t nth = hops.size();
      const uint64_t turn = pick_ == Pick::kByDestination
                                ? line.coordinate(at)
                                : mix(trip.pair, ~axis) + trip.packet / line.parallel;
      grid_.cross(std::exchange(at, next), axis, there,
                  {spare_class, static_cast<uint32_t>(turn % 2)}, hops);
      for (; line.parallel > 1 && nth < hops.size(); ++nth) {
        const Hop first = hops[nth];
        hops[nth].link += trip.pick(pick_, line.parallel, axis, trip.to, [&](uint32_t way) {
          return trip.delays.of_link({first.link + way, axis});
        });
      }
    }
  }

  [[nodiscard]] uint32_t channel_classes() const override { return classes_; }

  // Returns the number of the switch whose coordinates are the distances between the two nodes'
  // coordinates.
  [[nodiscard]] uint32_t kind_of_route(Node from, Node to) const override {
    Switch one = grid_.switch_of(from);
    Switch other = grid_.switch_of(to);
    Switch apart = 0;
    for (const Grid::Dimension& line : grid_.dimensions()) {
      const auto gap = static_cast<int32_t>(one % line.by_length - other % line.by_length);
      apart += std::abs(gap) * line.stride;
      one = one / line.by_length;
      other = other / line.by_length;
    }
    return apart;
  }
  [[nodiscard]] uint64_t kinds_of_route() const override { return grid_.size().switches; }

 private:
  // Returns how many pieces a message needs to load all parallel links and both ring directions
  // equally.
  static uint64_t even_pieces(const Grid& grid) {
    uint64_t pieces = 1;
    for (const Grid::Dimension& line : grid.dimensions()) {
      pieces = std::min<uint64_t>(std::lcm(pieces, line.parallel), kMostPieces);
    }
    return grid.has_ties() ? 2 * pieces : pieces;
  }

  const Grid& grid_;
  uint32_t classes_;  // 1 or 2
};

}  // namespace foretrace
