// What runs in the replay: a stream, or a non-blocking collective that runs beside one.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "replay/history/history.h"
#include "replay/mpi/collectives/planner.h"
#include "replay/mpi/messages.h"

namespace foretrace {

struct Actor {
  Time clock{};
  Rank rank = 0;
  uint32_t stream = kNone;
  uint32_t call = 0;
  // The actor goes on once the awaited requests are complete; `missing` of them are not.
  uint32_t missing = 0;
  bool blocks = false;
  Chance chance = Chance::kNone;  // of its call
  bool finished = false;
  std::vector<Request> awaited;
  std::vector<Request> slots;
  collectives::Running collective;
  Envelope envelope;  // of its messages, but for the two ranks and the tag
  uint32_t last_access = kNone;
  Time entered{};  // its call
  // The compute since it last sent, and since it last received.
  Time since_send{};
  Time since_receive{};
  // When it last sat in a call with nothing to do.
  Time idle_from{};
  Time idle_to{};
  Time compute{};
  Time waiting{};
  // When it last waited in a call whose outcome was by chance.
  std::pair<Time, Time> waited_by_chance;
  Time in_doubt{};
  // Of a non-blocking collective: its request, and when the last of its partners was ready.
  Request promised{};
  Time partners_ready{};
  Moment origin;  // only for the history
};

}  // namespace foretrace
