// What an import needs of an archive's global definitions.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "replay/ops/call_class.h"
#include "replay/readers/import.h"
#include "replay/readers/otf2/archive.h"
#include "replay/readers/otf2/score_p.h"
#include "tracer/format/attributes.h"

namespace foretrace::otf2 {

struct Region {
  std::string name;
  CallClass kind;
  uint32_t profile = 0;  // in Import::regions; 0 for MPI's own
  score_p::Quirk quirk = score_p::Quirk::kNone;
  bool makes_request = false;
};

struct Location {
  OTF2_LocationRef id;
  uint64_t declared_events;
  OTF2_LocationGroupRef group;
};

// Writers may leave out the file of a location without events.
bool has_events(const Archive& archive, const Location& location);

struct Process {
  std::vector<Location> threads;
  std::vector<Location> accelerators;
};

struct Handle {
  uint32_t index;                // in Import::communicators
  bool has_world_ranks = false;  // records name peers by world rank
};

struct Dimension {
  uint32_t size;
  bool is_periodic;
};

struct Definitions {
  static Definitions read(Archive& archive, Import& import);

  uint64_t ticks_per_second = 0;
  std::unordered_map<OTF2_StringRef, std::string> strings;
  std::unordered_map<OTF2_RegionRef, Region> regions;
  std::unordered_map<OTF2_CallingContextRef, OTF2_RegionRef> contexts;
  std::unordered_map<OTF2_CallingContextRef, OTF2_CallingContextRef> parent_contexts;
  // Of every type, in a rank or not.
  std::map<OTF2_LocationRef, Location> locations;
  // Only MPI's own.
  std::unordered_map<uint32_t, Handle> communicators, windows, files;
  // The Cartesian topologies, by their communicators.
  std::unordered_map<OTF2_CommRef, std::vector<Dimension>> grids;
  std::unordered_map<OTF2_GroupRef, std::vector<Rank>> groups;
  std::vector<Process> ranks;
  std::array<std::optional<OTF2_AttributeRef>, attributes::kDefinitions.size()> attributes;
  std::unordered_map<OTF2_ParameterRef, attributes::Parameter> parameters;
  bool is_eztrace = false;
};

}  // namespace foretrace::otf2
