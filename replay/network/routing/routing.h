// Chooses the links from one node's switch to another's. A route is chosen whole, at its start.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "replay/network/topology/topology.h"
#include "replay/support/hashing.h"

namespace foretrace {

// What an adaptive routing knows: the picoseconds until a packet would be across some links.
class Delays {
 public:
  virtual ~Delays() = default;
  [[nodiscard]] virtual double of(std::span<const Hop> hops) = 0;
  [[nodiscard]] double of_link(const Hop& hop) { return of({&hop, 1}); }
};

// How a routing picks one of several equally short ways.
enum class Pick : uint8_t { kByDestination, kByPair, kByPacket, kByDelay };

// One packet, or one piece of a flow.
struct Trip {
  Node from;
  Node to;
  uint64_t pair;    // a hash of the two ranks and the seed
  uint64_t packet;  // counts up through a message, from a start of the message's own
  Delays& delays;
  uint32_t draws;  // a piece stands for many packets, and so for more random candidates

  [[nodiscard]] uint64_t random(uint64_t purpose) const { return mix(mix(pair, packet), purpose); }

  // One of `ways`, at the choice that `step` numbers. `digits` is the destination, as far as
  // earlier choices have not used it up. A message's packets take the ways in turn.
  template <class Delay>
  uint32_t pick(Pick how, uint32_t ways, uint32_t step, uint64_t digits, const Delay& delay) const {
    if (how == Pick::kByDestination || ways == 1) return digits % ways;
    const uint32_t first = (mix(pair, step) % ways + (how == Pick::kByPair ? 0 : packet)) % ways;
    if (how != Pick::kByDelay) return first;
    uint32_t best = first;
    double least = std::numeric_limits<double>::infinity();
    for (uint32_t nth = 0, way = first; nth < ways; ++nth, way = way + 1 == ways ? 0 : way + 1) {
      if (const double own = delay(way); own < least) {
        least = own;
        best = way;
      }
    }
    return best;
  }
};

class Routing {
 public:
  virtual ~Routing() = default;

  // Appends the hops.
  virtual void route(const Trip& trip, std::vector<Hop>& hops) = 0;
  [[nodiscard]] virtual uint32_t channel_classes() const = 0;
  // Routes with the same number cross equally many links of each class. The numbers are below
  // kinds_of_route(), which is 0 for a scheme that cannot tell without routing.
  [[nodiscard]] virtual uint32_t kind_of_route(Node /*from*/, Node /*to*/) const { return 0; }
  [[nodiscard]] virtual uint64_t kinds_of_route() const { return 0; }
  // How many routes a fluid model spreads one message over.
  [[nodiscard]] uint32_t pieces() const { return pieces_; }
  [[nodiscard]] bool adapts() const { return pick_ == Pick::kByDelay; }

 protected:
  static constexpr uint32_t kMostPieces = 8;

  // `ways` is the most routes that two nodes have.
  Routing(Pick pick, uint64_t ways)
      : pick_(pick), pieces_(pick < Pick::kByPacket ? 1 : std::min<uint64_t>(ways, kMostPieces)) {}

  Pick pick_;

 private:
  uint32_t pieces_;
};

// Those that suit the topology. The first is its default.
std::vector<std::string> routing_names(const Topology& topology);
std::unique_ptr<Routing> make_routing(const std::string& name, const Topology& topology);

}  // namespace foretrace
