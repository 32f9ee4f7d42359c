// One direction of a link in the packet model: the port that sends, and the buffers at the far end.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

#include "replay/network/links.h"
#include "replay/support/fifo.h"
#include "replay/support/pool.h"
#include "replay/support/small_vector.h"

namespace foretrace {

// What links of one make share.
struct Wire {
  LinkCost cost;
  bool has_headers;
  double buffer = 0;  // of each channel
  // To send a full packet, and an acknowledgement.
  Time full{};
  Time acknowledgement{};
};

// Round robin: each source's packets get the turns after the one that is being served. Of two with
// the same turn, the one that set out for the port first goes first.
struct Turn {
  uint64_t round = 0;
  uint64_t serial = 0;

  auto operator<=>(const Turn&) const = default;
};

struct alignas(64) Port {
  static constexpr size_t kBytesOfIdleUse = 192;

  // A virtual channel: what the sender counts as taken, and its packets where they keep order.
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
  // The packets that are ready to go from one input to one set of channels, as a list.
  struct Lane {
    static constexpr Turn kEmpty{~uint64_t{0}, 0};

    Turn turn = kEmpty;  // of the first
    uint64_t last_round = 0;
    uint32_t input = kNone;
    uint32_t set = 0;
    uint32_t first = kNone;
    uint32_t last = kNone;
  };

  // When the far switch has read the last packet out of this link's buffers.
  Time read_until{};
  Time stalled_since = kNever;
  Fifo<Credit> credits;
  uint32_t wire = 0;
  bool is_at_node = false;
  bool ends_at_node = false;
  Time free_at{};
  Time wakes_at = kNever;

  uint64_t round = 0;
  Time queued{};  // for an adaptive routing: the time to send all that this switch holds for it
  SmallVector<Channel, 4> channels;
  SmallVector<Lane, 2> lanes;  // by turn

  // At a node, in place of the lanes. Transfers take turns, packet by packet.
  Fifo<uint32_t> transfers;
  Fifo<uint32_t> acknowledgements;
  Hop hop{};

  // Moves a lane whose turn has changed to its place.
  void sort(Lane* lane) {
    const Lane moved = *lane;
    for (; lane != lanes.begin() && moved.turn < lane[-1].turn; --lane) *lane = lane[-1];
    for (; lane + 1 != lanes.end() && lane[1].turn < moved.turn; ++lane) *lane = lane[1];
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

  // The emptiest of `count` channels from `first`.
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
