#include "replay/sources/otf2/definitions.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

namespace foretrace::otf2 {
namespace {

struct RawGroup {
  OTF2_GroupType type;
  OTF2_GroupFlag flags;
  std::vector<uint64_t> members;
};

// The records as they stand. They may refer to ones that come later.
struct Raw : Callee {
  Definitions out;
  std::map<OTF2_RegionRef, OTF2_StringRef> regions;
  std::map<OTF2_AttributeRef, std::pair<OTF2_StringRef, OTF2_Type>> attributes;
  std::map<OTF2_LocationGroupRef, std::vector<Location>> threads;
  std::unordered_map<OTF2_LocationRef, OTF2_LocationGroupRef> process_of;
  std::vector<uint64_t> world;
  std::unordered_map<OTF2_GroupRef, RawGroup> mpi_groups;
  std::map<OTF2_CommRef, std::vector<OTF2_GroupRef>> communicators;

  void on_clock(uint64_t resolution, uint64_t /*offset*/, uint64_t /*length*/, uint64_t /*date*/) {
    out.ticks_per_second = resolution;
  }
  void on_string(OTF2_StringRef self, const char* text) { out.strings[self] = text; }
  void on_attribute(OTF2_AttributeRef self, OTF2_StringRef name, OTF2_StringRef /*description*/,
                    OTF2_Type type) {
    attributes[self] = {name, type};
  }
  void on_location(OTF2_LocationRef self, OTF2_StringRef /*name*/, OTF2_LocationType type,
                   uint64_t events, OTF2_LocationGroupRef process) {
    if (type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM) ++out.accelerators;
    if (type != OTF2_LOCATION_TYPE_CPU_THREAD) return;
    if (process_of.emplace(self, process).second) threads[process].push_back({self, events});
  }
  void on_group(OTF2_GroupRef self, OTF2_StringRef /*name*/, OTF2_GroupType type,
                OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t size,
                const uint64_t* members) {
    if (paradigm != OTF2_PARADIGM_MPI) return;
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) world.assign(members, members + size);
    mpi_groups[self] = {type, flags, {members, members + size}};
  }
  void on_communicator(OTF2_CommRef self, OTF2_StringRef /*name*/, OTF2_GroupRef group,
                       OTF2_CommRef /*parent*/, OTF2_CommFlag /*flags*/) {
    communicators[self] = {group};
  }
  void on_inter_communicator(OTF2_CommRef self, OTF2_StringRef /*name*/, OTF2_GroupRef first,
                             OTF2_GroupRef second, OTF2_CommRef /*common*/,
                             OTF2_CommFlag /*flags*/) {
    communicators[self] = {first, second};
  }
};

template <auto Method>
constexpr auto kCall = [](void* user, auto... fields) {
  Raw& raw = *static_cast<Raw*>(user);
  return raw.guard([&] { (raw.*Method)(fields...); });
};

void read_raw(Archive& archive, Raw& raw) {
  const std::unique_ptr<OTF2_GlobalDefReaderCallbacks, void (*)(OTF2_GlobalDefReaderCallbacks*)>
      owned(OTF2_GlobalDefReaderCallbacks_New(), OTF2_GlobalDefReaderCallbacks_Delete);
  OTF2_GlobalDefReaderCallbacks* table = owned.get();
  OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(table, kCall<&Raw::on_clock>);
  OTF2_GlobalDefReaderCallbacks_SetStringCallback(table, kCall<&Raw::on_string>);
  OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(table, kCall<&Raw::on_attribute>);
  OTF2_GlobalDefReaderCallbacks_SetLocationCallback(table, kCall<&Raw::on_location>);
  OTF2_GlobalDefReaderCallbacks_SetGroupCallback(table, kCall<&Raw::on_group>);
  OTF2_GlobalDefReaderCallbacks_SetCommCallback(table, kCall<&Raw::on_communicator>);
  OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(table, kCall<&Raw::on_inter_communicator>);
  OTF2_GlobalDefReaderCallbacks_SetRegionCallback(
      table, [](void* user, OTF2_RegionRef self, OTF2_StringRef name, auto...) {
        Raw& into = *static_cast<Raw*>(user);
        return into.guard([&] { into.regions[self] = name; });
      });
  archive.read_definitions(table, &raw, raw);
}

void name_things(Raw& raw) {
  for (const auto& [id, text] : raw.regions) {
    const std::string& name = raw.out.strings[text];
    raw.out.regions[id] = {name, classify(name)};
  }
  for (const auto& [id, found] : raw.attributes) {
    for (size_t ours = 0; ours < attributes::kDefinitions.size(); ++ours) {
      const attributes::Definition& wanted = attributes::kDefinitions.at(ours);
      if (raw.out.strings[found.first] == wanted.name && found.second == wanted.type) {
        raw.out.attributes.at(ours) = id;
      }
    }
  }
}

// A rank's threads are those of its location's process, with that location first.
void find_ranks(Raw& raw, const std::string& path) {
  auto& ranks = raw.out.threads_of_rank;
  if (raw.world.empty()) {
    for (auto& [process, threads] : raw.threads) ranks.push_back(std::move(threads));
    return;
  }
  std::unordered_map<OTF2_LocationGroupRef, size_t> ranks_in_process;
  for (const uint64_t location : raw.world) {
    const auto process = raw.process_of.find(location);
    if (process == raw.process_of.end()) fail(path, ": location ", location, " is not defined");
    ++ranks_in_process[process->second];
  }
  for (const uint64_t location : raw.world) {
    const OTF2_LocationGroupRef process = raw.process_of[location];
    std::vector<Location> threads = raw.threads[process];
    std::ranges::stable_partition(threads, [&](Location each) { return each.id == location; });
    if (ranks_in_process[process] > 1) threads.resize(1);
    ranks.push_back(std::move(threads));
  }
}

Group join_groups(Raw& raw, const std::vector<OTF2_GroupRef>& sides, const std::string& path) {
  Group group;
  for (const OTF2_GroupRef side : sides) {
    const RawGroup& found = raw.mpi_groups[side];
    if (found.type == OTF2_GROUP_TYPE_COMM_SELF) continue;
    for (size_t nth = 0; nth < found.members.size(); ++nth) {
      const uint64_t rank = found.type == OTF2_GROUP_TYPE_COMM_LOCATIONS ? nth : found.members[nth];
      if (rank >= raw.out.threads_of_rank.size() ||
          !group.positions.emplace(rank, group.members.size()).second) {
        fail(path, ": group ", side, " holds rank ", rank, " twice, or there is no such rank");
      }
      group.members.push_back(static_cast<Rank>(rank));
    }
  }
  return group;
}

void find_communicators(Raw& raw, const std::string& path) {
  std::map<std::vector<OTF2_GroupRef>, uint32_t> group_of_sides;
  for (const auto& [id, sides] : raw.communicators) {
    const auto is_mpi = [&](OTF2_GroupRef side) { return raw.mpi_groups.contains(side); };
    if (!std::ranges::all_of(sides, is_mpi)) continue;
    const auto [entry, added] = group_of_sides.try_emplace(sides, raw.out.groups.size());
    if (added) raw.out.groups.push_back(join_groups(raw, sides, path));
    const RawGroup& first = raw.mpi_groups[sides.front()];
    const auto index = static_cast<uint32_t>(raw.out.communicators.size());
    const size_t first_side = first.type == OTF2_GROUP_TYPE_COMM_SELF ? 0 : first.members.size();
    raw.out.communicators[id] = {index, entry->second,
                                 static_cast<uint32_t>(sides.size() > 1 ? first_side : 0),
                                 (first.flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0};
  }
}

}  // namespace

Definitions Definitions::read(Archive& archive) {
  const std::string path = archive.definitions_path();
  Raw raw;
  read_raw(archive, raw);
  if (raw.out.ticks_per_second == 0) fail(path, ": the trace does not define its clock");
  name_things(raw);
  find_ranks(raw, path);
  if (raw.out.threads_of_rank.empty()) fail(path, ": the trace has no CPU threads");
  find_communicators(raw, path);
  return std::move(raw.out);
}

}  // namespace foretrace::otf2
