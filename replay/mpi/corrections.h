// Factors by which a measured collective was slower than its model. A corrected collective runs as
// if time were stretched: its overheads, latencies and bytes on the links all grow by the factor.
//
// Real collectives lose more with the number of nodes than the model does, to noise, to other jobs'
// traffic and to tapered networks. So a factor is interpolated between the measured numbers of
// nodes, and beyond them it follows kGrowth.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "replay/history/outcome.h"
#include "replay/mpi/collectives/schedule.h"
#include "replay/network/transfer.h"

namespace foretrace {

struct Correction {
  struct Point {
    double log_bytes;
    double log_factor;
  };

  Collective collective;
  uint32_t nodes;
  uint32_t ranks_per_node;
  std::vector<Point> points;  // by size, as base-2 logarithms

  // Returns whether a size lies within a factor of four of the measured ones. Up to a cache line,
  // the size makes no difference.
  [[nodiscard]] bool covers(double bytes) const {
    const double size = std::log2(std::max(bytes, 64.0));
    return size >= points.front().log_bytes - 2 &&
           size <= std::max(points.back().log_bytes + 2, 6.0);
  }

  [[nodiscard]] double log_factor(double bytes) const {
    const double size = std::log2(std::max(bytes, 1.0));
    const auto above = std::ranges::upper_bound(points, size, {}, &Point::log_bytes);
    if (above == points.begin()) return points.front().log_factor;
    if (above == points.end()) return points.back().log_factor;
    const Point below = above[-1];
    const double share = (size - below.log_bytes) / (above->log_bytes - below.log_bytes);
    return std::lerp(below.log_factor, above->log_factor, share);
  }
};

// The base-2 logarithm of the factor for twice the nodes. It is 5 %, which docs/accuracy.md
// sets beside the measured sites.
inline constexpr double kGrowth = 0.07;

struct Corrected {
  int8_t stretch = 0;  // of Buffers
  Basis basis;
};

// Corrects a call by the measurements that have half to twice as many ranks on a node.
inline Corrected corrected(const std::vector<Correction>& corrections, Collective collective,
                           const collectives::Nodes& nodes, double bytes) {
  const auto doublings = [&](const Correction* from) {
    return std::log2(static_cast<double>(nodes.members.size()) / from->nodes);
  };
  const auto distance = [&](const Correction* from) {
    const double crowding = std::log2(static_cast<double>(nodes.largest) / from->ranks_per_node);
    return std::pair(std::abs(doublings(from)), std::abs(crowding));
  };
  const Correction* fewer = nullptr;
  const Correction* more = nullptr;
  for (const Correction& each : corrections) {
    if (each.collective != collective || distance(&each).second > 1) continue;
    const Correction*& side = doublings(&each) >= 0 ? fewer : more;
    if (side == nullptr || distance(&each) < distance(side)) side = &each;
  }
  const bool reduces =
      collective >= Collective::kAllreduce && collective <= Collective::kReduceScatterBlock;
  Basis basis{.is_long = bytes >= Basis::kLong, .reduces = reduces};
  const Correction* nearest =
      more == nullptr || (fewer != nullptr && distance(fewer) <= distance(more)) ? fewer : more;
  if (nearest == nullptr) return {0, basis};
  double log_factor = nearest->log_factor(bytes) + kGrowth * doublings(nearest);
  if (fewer != nullptr && more != nullptr) {
    const double share = doublings(fewer) / (doublings(fewer) - doublings(more));
    log_factor = std::lerp(fewer->log_factor(bytes), more->log_factor(bytes), share);
  }
  // A single node uses no network, so it says little about several nodes, and the reverse.
  if (nearest->covers(bytes) && (nearest->nodes == 1) == (nodes.members.size() == 1))
    basis.doublings = static_cast<int8_t>(std::lround(doublings(nearest)));
  const double steps = log_factor * Buffers::kStepsPerDoubling;
  return {static_cast<int8_t>(std::lround(std::clamp(steps, -127.0, 127.0))), basis};
}

}  // namespace foretrace
