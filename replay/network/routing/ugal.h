// UGAL routing with global information, as in Mollah et al., "Modeling UGAL on the Dragonfly
// Topology". Each packet compares a few random minimal and Valiant routes, and takes the route with
// the least delay.
//
// Left out: a real switch has only delayed and approximate knowledge of other switches' queues.
#pragma once

#include <bitset>

#include "replay/network/routing/group_routing.h"

namespace foretrace {

class Ugal final : public GroupRouting {
 public:
  explicit Ugal(const Groups& groups) : GroupRouting(groups, Pick::kByDelay, kMostPieces, 2) {}

 private:
  void between(Switch from, Switch to, const Trip& trip, std::vector<Hop>& hops) override {
    const uint32_t each_kind = trip.draws * groups_.candidates();
    double least = 0;
    const uint32_t minimal_routes = groups_.minimal_routes(from, to);
    std::bitset<64> is_compared;  // among few minimal routes, most draws repeat an earlier one
    for (uint32_t nth = 0; nth < 2 * each_kind; ++nth) {
      const uint64_t random = trip.random(nth);
      if (nth < each_kind && minimal_routes <= is_compared.size()) {
        if (is_compared[random % minimal_routes]) continue;
        is_compared[random % minimal_routes] = true;
      }
      candidate_.clear();
      nth < each_kind ? minimal(from, to, random, candidate_)
                      : valiant(from, to, random, candidate_);
      const double delay = trip.delays.of(candidate_);
      if (nth > 0 && delay >= least) continue;
      least = delay;
      best_.swap(candidate_);
    }
    hops.insert(hops.end(), best_.begin(), best_.end());
  }

  std::vector<Hop> candidate_;
  std::vector<Hop> best_;
};

}  // namespace foretrace
