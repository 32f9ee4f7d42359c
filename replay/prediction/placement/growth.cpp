#include "replay/prediction/placement/growth.h"

#include <limits>

namespace foretrace {

Growth::Growth(Mapping& mapping, const Wiring& wiring, Rank first, uint64_t seed)
    : mapping_(mapping),
      wiring_(wiring),
      random_(seed),
      node_of_rank_(mapping.graph.size(), kNone),
      claims_(mapping.graph.size()),
      placed_partners_(mapping.graph.size()),
      ranks_at_(mapping.topology.size().switches),
      reached_for_(ranks_at_.size()),
      last_(mapping.topology.switch_of(0)) {
  mapping.spend((claims_.size() + ranks_at_.size()) / 8);
  offer(first);
}

Rank Growth::next_rank() {
  for (; !offers_.empty(); offers_.pop()) {
    const Rank rank = std::get<3>(offers_.top());
    if (node_of_rank_[rank] == kNone) return rank;
  }
  while (node_of_rank_[lowest_unplaced_] != kNone) ++lowest_unplaced_;
  return lowest_unplaced_;
}

void Growth::find_room_near(Switch start) {
  constexpr size_t kChoices = 24;
  room_.clear();
  reached_.assign(1, start);
  reached_for_[start] = placed_;
  for (size_t next = 0; next < reached_.size() && room_.size() < kChoices; ++next) {
    const Switch at = reached_[next];
    const NodeRange nodes = mapping_.topology.nodes_of(at);
    const uint64_t full = ranks_at_[at] / mapping_.places;
    if (full < nodes.count) room_.push_back(nodes.first + full);
    for (const Wiring::Exit& exit : wiring_.exits(at)) {
      if (std::exchange(reached_for_[exit.to], placed_) != placed_) reached_.push_back(exit.to);
    }
    mapping_.spend(1 + wiring_.exits(at).size() / 8);
  }
}

void Growth::place(Rank rank) {
  constexpr size_t kSparse = 32;
  const RankGraph& graph = mapping_.graph;
  double heaviest = 0;
  for (const auto& [partner, bytes] : graph[rank]) {
    if (node_of_rank_[partner] == kNone || bytes <= heaviest) continue;
    heaviest = bytes;
    last_ = mapping_.topology.switch_of(node_of_rank_[partner]);
  }
  find_room_near(last_);
  std::pair best{std::numeric_limits<double>::infinity(), uint64_t{0}};
  for (const Node node : room_) {
    const std::pair own{mapping_.cost(rank, node, node_of_rank_), random_ = mix(random_, node)};
    if (own >= best) continue;
    best = own;
    node_of_rank_[rank] = node;
    if (heaviest == 0) break;
  }
  last_ = mapping_.topology.switch_of(node_of_rank_[rank]);
  ++ranks_at_[last_];
  cost_ += best.first;
  bytes_ += claims_[rank].bytes;

  const auto crowd_around = [&](Rank placed) {
    for (const Partner& other : graph[placed]) {
      uint32_t& crowding = claims_[other.rank].crowding;
      if (node_of_rank_[other.rank] != kNone || crowding >= placed_partners_[placed]) continue;
      crowding = placed_partners_[placed];
      offer(other.rank);
    }
  };
  for (const auto& [partner, bytes] : graph[rank]) {
    ++placed_partners_[partner];
    if (node_of_rank_[partner] == kNone) {
      claims_[partner].bytes += bytes;
      offer(partner);
    } else if (graph[partner].size() <= kSparse) {
      crowd_around(partner);
    }
  }
  crowd_around(rank);
}

double Growth::grow_to(size_t ranks) {
  while (placed_ < std::min(ranks, node_of_rank_.size())) {
    ++placed_;
    place(next_rank());
  }
  return bytes_ > 0 ? cost_ / bytes_ : 0;
}

}  // namespace foretrace
