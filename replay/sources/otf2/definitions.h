// What an import needs of an archive's global definitions.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "replay/core/units.h"
#include "replay/sources/call_class.h"
#include "replay/sources/otf2/archive.h"
#include "tracer/format/attributes.h"

namespace foretrace::otf2 {

struct Region {
  std::string name;
  CallClass kind;
};

struct Location {
  OTF2_LocationRef id;
  uint64_t declared_events;
};

// World ranks by position. No members is the calling rank alone.
struct Group {
  std::vector<Rank> members;
  std::unordered_map<Rank, uint32_t> positions;
};

struct Communicator {
  uint32_t index;                // dense
  uint32_t group;                // of an inter-communicator, both sides, one after the other
  uint32_t first_side = 0;       // its size; 0 for an intra-communicator
  bool has_world_ranks = false;  // records name peers by world rank
};

struct Definitions {
  static Definitions read(Archive& archive);

  uint64_t ticks_per_second = 0;
  std::unordered_map<OTF2_StringRef, std::string> strings;
  std::unordered_map<OTF2_RegionRef, Region> regions;
  std::unordered_map<OTF2_CommRef, Communicator> communicators;
  std::vector<Group> groups;
  std::vector<std::vector<Location>> threads_of_rank;
  std::array<std::optional<OTF2_AttributeRef>, attributes::kDefinitions.size()> attributes;
  uint64_t accelerators = 0;
};

}  // namespace foretrace::otf2
