#include "replay/sources/otf2/import.h"

#include <algorithm>
#include <vector>

#include "replay/sources/op_file_builder.h"
#include "replay/sources/otf2/accelerator_reader.h"
#include "replay/sources/otf2/eztrace.h"
#include "replay/sources/otf2/location_reader.h"

namespace foretrace::otf2 {
namespace {

void read_rank(Archive& archive, Reading& reading, Rank rank, OpFileBuilder& builder) {
  const Process& process = reading.definitions.ranks[rank];
  std::vector<Timeline> timelines;
  timelines.reserve(process.threads.size());
  CollectiveReader::Started started;
  for (const Location& location : process.threads) {
    const auto number = static_cast<uint32_t>(timelines.size());
    Timeline& timeline = timelines.emplace_back(reading.import);
    if (has_events(archive, location)) {
      // Most calls are an Enter, a record and a Leave, and a damaged archive can declare anything.
      constexpr uint64_t kMostExpected = 1 << 20;
      timeline.expect(std::min(location.declared_events / 2, kMostExpected));
      read_thread(archive, reading, {location.id, rank, number, timeline, started});
    }
  }
  std::vector<Intervals::Span> busy;
  for (const Location& location : process.accelerators) {
    if (has_events(archive, location)) AcceleratorReader::read(archive, reading, location.id, busy);
  }
  builder.add_rank(timelines, Intervals(std::move(busy)));
}

}  // namespace

void import_archive(const std::string& anchor, const Selection& selection,
                    const std::string& op_file) {
  Archive archive(anchor);
  Import import(selection);
  import.creator = archive.creator();
  Reading reading{import, Definitions::read(archive, import)};
  const std::vector<Process>& ranks = reading.definitions.ranks;
  std::vector<OTF2_LocationRef> selected;
  for (const Process& process : ranks) {
    for (const Location& location : process.threads) selected.push_back(location.id);
    for (const Location& location : process.accelerators) selected.push_back(location.id);
  }
  archive.select(selected);

  OpFileBuilder builder(op_file, import);
  for (Rank rank = 0; rank < ranks.size(); ++rank) read_rank(archive, reading, rank, builder);
  if (reading.definitions.is_eztrace) eztrace::conclude(import);
  const auto is_persistent_ssend = [](const CallName& call) {
    return bare_name(call.function) == "ssend_init";
  };
  if (!import.has_every_record && std::ranges::any_of(import.calls.values(), is_persistent_ssend)) {
    import.omissions.remarks.emplace_back(
        "The trace does not say which persistent sends are MPI_Ssend_init's, so all are standard.");
  }
  builder.finish();
}

}  // namespace foretrace::otf2
