// Reads one location's events into its Timeline.
#pragma once

#include <otf2/otf2.h>

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "replay/core/interner.h"
#include "replay/core/interrupt.h"
#include "replay/sources/otf2/archive.h"
#include "replay/sources/otf2/definitions.h"
#include "replay/sources/timeline.h"

namespace foretrace::otf2 {

// What all locations of one import share.
struct ImportState {
  Definitions definitions;
  Omissions omissions;
  Interner<CallName> calls;
  std::unordered_map<uint64_t, uint32_t> call_of_region_and_site;
  // The first timestamp read. Clock offsets reach months, too much for picoseconds.
  std::optional<OTF2_TimeStamp> origin;
  InterruptPoll poll;
};

void read_location(Archive& archive, OTF2_LocationRef location, Rank rank, ImportState& state,
                   Timeline& timeline);

}  // namespace foretrace::otf2
