#include "replay/sources/otf2/import.h"

#include <filesystem>
#include <vector>

#include "replay/sources/op_file_builder.h"
#include "replay/sources/otf2/location_reader.h"

namespace foretrace::otf2 {
namespace {

// Writers may leave out the file of a location without events.
bool has_events(const Archive& archive, const Location& location) {
  std::error_code ignored;
  return location.declared_events > 0 ||
         std::filesystem::exists(archive.path_of(location.id, ".evt"), ignored);
}

}  // namespace

void import_archive(const std::string& anchor, const std::string& op_file) {
  Archive archive(anchor);
  ImportState state;
  state.definitions = Definitions::read(archive);
  Definitions& definitions = state.definitions;
  state.omissions.accelerators = definitions.accelerators;
  std::vector<OTF2_LocationRef> selected;
  for (const auto& threads : definitions.threads_of_rank) {
    for (const Location& location : threads) selected.push_back(location.id);
  }
  archive.select(selected);

  OpFileBuilder builder(op_file, state.omissions);
  const uint32_t edge_call = state.calls({"the program's start or end", ""});
  for (Rank rank = 0; rank < definitions.threads_of_rank.size(); ++rank) {
    std::vector<Timeline> timelines;
    for (const Location& location : definitions.threads_of_rank[rank]) {
      Timeline& timeline = timelines.emplace_back(edge_call, state.omissions);
      if (has_events(archive, location)) read_location(archive, location.id, rank, state, timeline);
    }
    builder.add_rank(timelines);
  }

  OpFileIndex& index = builder.index();
  index.summary.creator = archive.creator();
  index.calls = state.calls.values();
  for (Group& group : definitions.groups) index.groups.push_back(std::move(group.members));
  index.group_of_communicator.resize(definitions.communicators.size());
  for (const auto& [id, communicator] : definitions.communicators) {
    index.group_of_communicator[communicator.index] = communicator.group;
  }
  // Our own recorder leaves no message without a record; such a call was only descheduled.
  if (definitions.attributes[attributes::kCallSite]) state.omissions.silent_calls = {};
  builder.finish();
}

}  // namespace foretrace::otf2
