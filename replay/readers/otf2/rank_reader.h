// Reads ranks of an OTF2 archive. Readers share nothing, so each can run on a thread of its own.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "replay/readers/import_copy.h"
#include "replay/readers/otf2/accelerator_reader.h"
#include "replay/readers/otf2/location_reader.h"

namespace foretrace::otf2 {

class RankReader {
 public:
  // `shared` holds what a survey has inferred or is to collect. Without it, `matched` only notes
  // that a survey is needed.
  RankReader(const std::string& anchor, Import& import, const Definitions& definitions,
             MatchedReceives* shared)
      : copy(import),
        reading{copy.import, definitions},
        matched(shared != nullptr ? *shared : own_matched_),
        archive_(anchor) {
    std::vector<OTF2_LocationRef> selected;
    for (const Process& process : definitions.ranks) {
      for (const Location& location : process.threads) selected.push_back(location.id);
      for (const Location& location : process.accelerators) selected.push_back(location.id);
    }
    archive_.select(selected);
  }

  std::pair<std::vector<Timeline>, Insertions> read_threads(Rank rank) {
    const std::vector<Location>& threads = reading.definitions.ranks[rank].threads;
    std::vector<Timeline> timelines;
    std::deque<Epochs> epochs;
    std::vector<const Epochs*> all;
    timelines.reserve(threads.size());
    CollectiveReader::Started started;
    for (const Location& location : threads) {
      const auto number = static_cast<uint32_t>(timelines.size());
      Timeline& timeline = timelines.emplace_back(copy.import);
      if (!has_events(archive_, location)) continue;
      all.push_back(&epochs.emplace_back(timeline, number));
      if (threads.size() > 1) epochs.back().share();
      // Most calls have three events: an Enter, a record and a Leave. The estimate is capped, since
      // a damaged archive can declare any number of events.
      constexpr uint64_t kMostExpected = 1 << 20;
      timeline.expect(std::min(location.declared_events / 2, kMostExpected));
      read_thread(archive_, reading,
                  {location.id, rank, number, timeline, started, epochs.back(), matched});
    }
    return {std::move(timelines), Epochs::hand_over(all, copy.import.omissions)};
  }

  Intervals read_accelerators(Rank rank) {
    std::vector<Intervals::Span> busy;
    for (const Location& location : reading.definitions.ranks[rank].accelerators) {
      if (!has_events(archive_, location)) continue;
      read_accelerator(archive_, reading, location.id, busy);
    }
    return Intervals(std::move(busy));
  }

  ImportCopy copy;
  Reading reading;
  MatchedReceives& matched;

 private:
  MatchedReceives own_matched_;
  Archive archive_;
};

}  // namespace foretrace::otf2
