// What a network model is given, and what it answers.
#pragma once

#include <cstdint>

#include "replay/support/units.h"

namespace foretrace {

struct Transfer {
  uint32_t message;
  Rank from;
  Rank to;
  uint32_t call;
  // Leaves after earlier such transfers between the same ranks, as eager messages do.
  bool in_order;
  Bytes bytes;
  Time start;
  // Tells apart the transfers from one rank. Those that start together leave in this order.
  uint64_t order;
};

// A model that learns of the arrival only later first answers with kNever for it.
struct Delivery {
  uint32_t message;
  double hops;  // the mean of its bytes
  Time sent;    // when the last byte left
  Time arrived;
};

}  // namespace foretrace
