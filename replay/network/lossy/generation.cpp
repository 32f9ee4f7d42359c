// A generation's mean effort, from its Markov chain. A state is the rank x that the receiver
// lacks, the rank y >= x that the sender believes it to lack, and the packets left in the burst.
// Neither x nor y ever rises, so the states are solved from x = y = 0 upwards.
#include "replay/network/lossy/generation.h"

#include <array>
#include <cmath>

#include "replay/support/interrupt.h"

namespace foretrace::lossy {
namespace {

// The packets and the rounds that are still to come: until received, and until confirmed.
struct ToCome {
  std::array<double, 4> means{};

  void add(double weight, const ToCome& other) {
    for (size_t nth = 0; nth < means.size(); ++nth) means[nth] += weight * other.means[nth];
  }
};

// For one x: by y, and by the packets left.
using Layer = std::vector<std::vector<ToCome>>;
// By x and y.
using Chances = std::vector<std::vector<double>>;

// The first combinations are independent, so each that arrives is of use.
Chances after_first_packets(uint32_t packets, Odds odds) {
  Chances chances(packets + 1, std::vector<double>(packets + 1));
  chances[packets][packets] = 1;
  for (uint32_t sent = 0; sent < packets; ++sent) {
    for (uint32_t x = packets - sent; x <= packets; ++x) {
      for (uint32_t y = x; y <= packets; ++y) {
        const double arrives = chances[x][y] * odds.data;
        chances[x][y] -= arrives;
        chances[x - 1][x - 1] += arrives * odds.acknowledgement;
        chances[x - 1][y] += arrives * (1 - odds.acknowledgement);
      }
    }
  }
  return chances;
}

// `useful` is the chance that a combination raises the rank. `below` is the layer of x - 1.
void solve(uint32_t x, uint32_t y, Odds odds, double useful, uint32_t burst, const Layer& below,
           Layer& layer) {
  const double heard = odds.data * odds.acknowledgement;
  const double unheard = odds.data - heard;
  const double stays = 1 - odds.data * useful - (y > x ? heard * (1 - useful) : 0);
  const double lacks = x > 0 ? 1 : 0;
  std::vector<ToCome>& own = layer[y];
  // First as if the round's end in this very state cost nothing.
  own[0] = {};
  for (size_t left = 1; left < own.size(); ++left) {
    own[left] = {{lacks, 0, 1, 0}};
    own[left].add(stays, own[left - 1]);
    if (y > x) own[left].add(heard * (1 - useful), layer[x][left - 1]);
    if (x == 0) continue;
    own[left].add(heard * useful, below[x - 1][left - 1]);
    own[left].add(unheard * useful, below[y][left - 1]);
  }
  if (y == 0) return;
  ToCome round = own[burst];
  round.add(1, {{0, lacks, 0, 1}});
  double weight = 1 / (1 - std::pow(stays, burst));
  for (ToCome& each : own) {
    each.add(weight, round);
    weight *= stays;
  }
}

}  // namespace

MeanEffort mean_coded_effort(uint32_t packets, Odds odds, BurstRule rule) {
  const auto outside = [](uint32_t rank) { return 1 - std::pow(1.0 / Field::kSize, rank); };
  const uint32_t first_burst = rule(packets, odds);
  const Chances chances = after_first_packets(packets, odds);
  const auto count = static_cast<double>(packets);
  ToCome all{{count, 1, count, 1}};
  Layer layer(packets + 1, std::vector<ToCome>(first_burst + 1));
  Layer below = layer;
  InterruptPoll poll;
  for (uint32_t x = 0; x <= packets; ++x) {
    layer.swap(below);
    for (uint32_t y = x; y <= packets; ++y, poll(first_burst)) {
      solve(x, y, odds, outside(x) / outside(packets), rule(y, odds), below, layer);
      all.add(chances[x][y], layer[y][first_burst - packets]);
    }
  }
  return {{all.means[0], all.means[1]}, {all.means[2], all.means[3]}, first_burst};
}

}  // namespace foretrace::lossy
