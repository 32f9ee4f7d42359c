// A Port is one direction of a link in the packet model: the sending port, and the input buffers at
// the far end.
#pragma once

#include <compare>
#include <cstdint>
#include <utility>

#include "replay/network/links.h"
#include "replay/support/fifo.h"
#include "replay/support/pool.h"
#include "replay/support/small_vector.h"

namespace foretrace {

// The parameters that all ports with the same link cost and header rule share.
struct Wire {
  LinkCost cost;
  bool has_headers;
  double buffer = 0;  // bytes per virtual channel
  // The serialization times of a full packet and of an acknowledgement.
  Time full{};
  Time acknowledgement{};
};

// A packet's position in an output port's round robin. The packets from each input get consecutive
// rounds, starting after the round being served. Within a round, the packet that was scheduled for
// the port first (the lower `serial`) goes first, and then the one from the lower link.
struct Turn {
  uint64_t round = 0;
  uint64_t serial = 0;

  auto operator<=>(const Turn&) const = default;
};

// When an event was scheduled, and its number among those that its own switch scheduled then.
struct Stamp {
  Time time{};
  uint32_t number = 0;

  auto operator<=>(const Stamp&) const = default;
};

struct alignas(64) Port {
  // Forwarding a packet through an idle port touches only this many leading bytes of the Port.
  static constexpr size_t kBytesOfIdleUse = 192;
  static constexpr uint16_t kHere = 0xFFFF;

  // A virtual channel. `taken` is the buffer space for which the sender has no credit. With FIFO
  // queues, `first` and `last` are the ends of the channel's list of packets.
  struct Channel {
    Bytes taken = 0;
    uint32_t first = kNone;
    uint32_t last = kNone;
  };
  struct Credit {
    Time arrives;
    uint32_t channel;
    uint32_t bytes;
  };
  struct Acknowledgement {
    Time due;
    uint32_t route;
  };
  // A linked list of the packets that are ready to go from one input to one set of virtual
  // channels.
  struct Lane {
    static constexpr Turn kEmpty{~uint64_t{0}, 0};

    Turn turn = kEmpty;  // the first packet's turn
    uint64_t last_round = 0;
    uint32_t input = kNone;
    uint32_t set = 0;
    uint32_t first = kNone;
    uint32_t last = kNone;
    LinkId link = 0;  // of the input

    [[nodiscard]] bool precedes(const Lane& other) const {
      return turn != other.turn ? turn < other.turn
                                : std::pair(link, set) < std::pair(other.link, other.set);
    }
  };

  // The time at which the switch at the far end finishes reading a packet out of this link's
  // buffers.
  Time read_until{};
  Time stalled_since = kNever;
  Fifo<Credit> credits;
  uint32_t wire = 0;
  bool is_at_node = false;
  bool ends_at_node = false;
  uint16_t abroad = kHere;  // the shard that has the link's other end
  Time free_at{};
  Time wakes_at = kNever;

  uint64_t round = 0;
  // The time to send all packets that the switch holds for this port. Only adaptive routings use
  // it.
  Time queued{};
  LinkId link = 0;
  SmallVector<Channel, 4> channels;
  SmallVector<Lane, 2> lanes;  // sorted by turn

  // A node's port has these two queues instead of lanes. Its transfers take turns, one packet each.
  Fifo<uint32_t> transfers;
  Fifo<Acknowledgement> acknowledgements;
  Hop hop{};
  Stamp stamp;  // of the wake-up

  // Restores the sort order of `lanes` after one lane's turn has changed.
  void sort(Lane* lane) {
    const Lane moved = *lane;
    for (; lane != lanes.begin() && moved.precedes(lane[-1]); --lane) *lane = lane[-1];
    for (; lane + 1 != lanes.end() && lane[1].precedes(moved); ++lane) *lane = lane[1];
    *lane = moved;
  }

  [[nodiscard]] bool leads_its_set(const Lane* lane) const {
    for (const Lane* other = lanes.begin(); other != lane; ++other) {
      if (other->set == lane->set) return false;
    }
    return true;
  }

  void take_credits(Time now) {
    while (!credits.empty() && credits.front().arrives <= now) {
      const Credit credit = credits.pop();
      channels[credit.channel].taken -= credit.bytes;
    }
  }

  // Returns the emptiest of the `count` virtual channels that start at index `first`.
  uint32_t emptiest(uint32_t first, uint32_t count) {
    if (channels.size() < first + count) channels.resize(first + count);
    uint32_t best = first;
    for (uint32_t other = first + 1; other < first + count; ++other) {
      best = channels[other].taken < channels[best].taken ? other : best;
    }
    return best;
  }
};

}  // namespace foretrace
