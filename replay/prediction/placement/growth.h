// Grows a placement from one rank. The rank with the most bytes to those that are placed comes
// next, and takes the cheapest free place near them.
//
// Among equals, it is one whose partner has the most partners placed, and so the fewest places left
// beside it. A stencil's grid then unfolds without a fault, if its first few ranks guessed right.
#pragma once

#include <queue>
#include <tuple>

#include "replay/network/topology/wiring.h"
#include "replay/prediction/placement/mapping.h"

namespace foretrace {

class Growth {
 public:
  Growth(Mapping& mapping, const Wiring& wiring, Rank first, uint64_t seed);

  // Places ranks until there are so many, and returns what a byte between them costs.
  double grow_to(size_t ranks);
  [[nodiscard]] const std::vector<Node>& node_of_rank() const { return node_of_rank_; }

 private:
  struct Claim {
    double bytes = 0;
    uint32_t crowding = 0;
  };

  Rank next_rank();
  void find_room_near(Switch start);
  void place(Rank rank);
  void offer(Rank rank) {
    offers_.emplace(claims_[rank].bytes, claims_[rank].crowding, --age_, rank);
  }

  Mapping& mapping_;
  const Wiring& wiring_;
  uint64_t random_;
  std::vector<Node> node_of_rank_;
  std::vector<Claim> claims_;
  std::vector<uint32_t> placed_partners_;
  std::priority_queue<std::tuple<double, uint32_t, int64_t, Rank>> offers_;
  int64_t age_ = 0;
  Rank lowest_unplaced_ = 0;
  size_t placed_ = 0;
  double cost_ = 0;
  double bytes_ = 0;

  // A switch's nodes fill in order.
  std::vector<uint64_t> ranks_at_;
  std::vector<size_t> reached_for_;
  std::vector<Switch> reached_;
  std::vector<Node> room_;
  Switch last_ = 0;
};

}  // namespace foretrace
