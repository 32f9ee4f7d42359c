// The input (Transfer) and the output (Delivery) of a network model.
#pragma once

#include <cstdint>

#include "replay/support/units.h"

namespace foretrace {

// What decides a message's cost apart from its size and its route: the state of its buffers in the
// caches, and the measured correction of its collective.
struct Buffers {
  static constexpr uint8_t kAll = 31;
  static constexpr double kStepsPerDoubling = 32;

  uint8_t missed : 5 = 0;         // the share that no cache holds, as a fraction of kAll
  bool is_fresh : 1 = false;      // the sender may have written the data since it last sent it
  bool is_forwarded : 1 = false;  // the sender has only just received or written the data
  bool is_published : 1 = false;  // all ranks of the node read the same data
  int8_t stretch = 0;             // the logarithm of a factor on all of the message's costs

  [[nodiscard]] double missed_share() const { return static_cast<double>(missed) / kAll; }
  [[nodiscard]] double factor() const { return std::exp2(stretch / kStepsPerDoubling); }
  [[nodiscard]] Time stretched(Time time) const {
    return stretch == 0 ? time : scaled(time, factor());
  }
};

// How many transfers of a rank are often under way at once, as in a halo exchange.
inline constexpr size_t kUsualUnderWay = 8;

struct Transfer {
  uint32_t message;
  Rank from;
  Rank to;
  uint32_t call;
  // If set, the transfer leaves only after earlier in-order transfers between the same two ranks
  // have left. Eager messages are in order.
  bool in_order;
  // If set, the transfer is so small that what it waits for others, and they for it, is negligible.
  bool is_light;
  Buffers buffers;
  Bytes bytes;
  Time start;
  // A number that is unique among one rank's transfers. Transfers that start at the same time leave
  // in increasing `order`.
  uint64_t order;
};

// When a transfer left and arrived. If a model knows the departure before the arrival, it first
// reports a Delivery with `arrived` = kNever.
struct Delivery {
  uint32_t message;
  double hops;  // the hop count, averaged over the transfer's bytes
  Time sent;    // when the last byte left the sender
  Time arrived;
};

}  // namespace foretrace
