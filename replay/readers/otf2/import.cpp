// Imports an OTF2 archive that Foretrace or another tool wrote. The first file is the anchor file.
#include <algorithm>
#include <atomic>
#include <deque>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include "replay/readers/op_file_builder.h"
#include "replay/readers/otf2/eztrace.h"
#include "replay/readers/otf2/rank_reader.h"
#include "replay/support/in_order.h"
#include "replay/support/workers.h"

namespace foretrace::otf2 {
namespace {

using Stage = MatchedReceives::Stage;

// Reads the user's list of calls that use MPI_IN_PLACE, if the file exists. Each line holds an MPI
// function, optionally followed by the region that calls it.
void read_in_place_list(const std::string& path, Import& import) {
  std::ifstream file(path);
  if (!file) return;
  auto& stated = import.stated_in_place.emplace();
  size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    std::istringstream words(line.substr(0, line.find_last_not_of(" \t\r") + 1));
    std::string function;
    std::string region;
    if (!(words >> function)) continue;
    std::getline(words >> std::ws, region);
    const std::string name = bare_name(function);
    if (!collective_named(name) && !(name.starts_with('i') && collective_named(name.substr(1)))) {
      fail(path, ":", number, ": a line must start with a collective, such as MPI_Allreduce");
    }
    stated.emplace(name, region);
  }
}

// One pass over the whole archive. `matched` is null until a survey has turned out to be needed.
class Pass {
 public:
  Pass(const std::string& anchor, const Selection& selection, MatchedReceives* matched)
      : import_(selection) {
    Archive archive(anchor);
    const Definitions definitions = Definitions::read(archive, import_);
    ranks_ = definitions.ranks.size();
    import_.creator = archive.creator();
    read_in_place_list(std::filesystem::path(anchor).replace_extension(".in_place"), import_);
    const size_t threads = matched == nullptr ? threads_for(definitions) : 1;
    while (readers_.size() < threads) readers_.emplace_back(anchor, import_, definitions, matched);
  }

  // Writes the OpFile. Returns false if a receive lacks its sender or tag, which needs a survey.
  bool write(const std::string& op_file) {
    OpFileBuilder builder(op_file, import_);
    in_parallel(readers_.size(), [&](size_t nth) { take_ranks(readers_[nth], builder); });
    if (needs_survey_) return false;
    for (RankReader& reader : readers_) reader.copy.report_regions();
    const RankReader& first = readers_.front();
    if (first.reading.definitions.is_eztrace) eztrace::conclude(import_);
    import_.omissions.guessed_receives = first.matched.guesses;
    if (const uint64_t guessed = first.matched.open.guessed_senders) {
      import_.omissions.remarks.push_back(
          {"guessed-wildcards",
           concat("MPI did not say who sent to ", count_phrase(guessed, "call", "calls"),
                  " of MPI_Isendrecv with MPI_ANY_SOURCE. Such a call is assumed to get the "
                  "earliest matching message.")});
    }
    builder.finish();
    return true;
  }

  // Collects all sends and receives, from which the missing senders and tags can be inferred.
  void survey() {
    readers_.front().matched.stage = Stage::kSurveying;
    for (Rank rank = 0; rank < ranks_; ++rank) readers_.front().read_threads(rank);
  }

 private:
  // A thread holds a whole rank, at some 100 bytes an event, and ranks are written one at a time.
  static size_t threads_for(const Definitions& definitions) {
    constexpr uint64_t kMostHeld = 1 << 24;
    constexpr uint64_t kMostThreads = 8;
    uint64_t largest = 1;
    for (const Process& process : definitions.ranks) {
      uint64_t events = 0;
      for (const Location& location : process.threads)
        events += std::min(location.declared_events, kMostHeld);
      largest = std::max(largest, events);
    }
    const auto most =
        std::min<uint64_t>({usable_cores(), definitions.ranks.size(), kMostHeld / largest});
    return std::clamp<uint64_t>(most, 1, kMostThreads);
  }

  void take_ranks(RankReader& reader, OpFileBuilder& builder) {
    try {
      for (Rank rank = next_++; rank < ranks_; rank = next_++) take_rank(rank, reader, builder);
    } catch (const Stopped&) {
      order_.stop();
    } catch (...) {
      order_.stop();
      throw;
    }
  }

  void take_rank(Rank rank, RankReader& reader, OpFileBuilder& builder) {
    reader.reading.find_origin = [this, rank](OTF2_TimeStamp first) {
      order_.wait_for(rank, [&] { return origin_.has_value(); });
      order_.announce([&] { origin_ = first = origin_.value_or(first); });
      return first;
    };
    try {
      auto [timelines, insertions] = reader.read_threads(rank);
      if (reader.matched.stage == Stage::kNeeded) {
        order_.wait_for(rank);
        needs_survey_ = true;
        throw Stopped();
      }
      RankDrafts drafts = finish_rank(rank, timelines, reader.read_accelerators(rank), insertions,
                                      reader.copy.import);
      order_.wait_for(rank);
      builder.add_rank(drafts, reader.copy.report_rank());
      order_.finish();
      drafts.give_memory_to(reader.copy.import);
    } catch (const Error&) {
      // Of several damaged ranks, the first is reported.
      order_.wait_for(rank);
      throw;
    }
  }

  Import import_;
  Rank ranks_ = 0;
  std::deque<RankReader> readers_;
  std::atomic<Rank> next_ = 0;
  InOrder order_;
  std::optional<OTF2_TimeStamp> origin_;
  bool needs_survey_ = false;
};

void import_archive(const std::vector<std::string>& files, const Selection& selection,
                    const std::string& op_file) {
  const std::string& anchor = files.at(0);
  if (Pass(anchor, selection, nullptr).write(op_file)) return;
  MatchedReceives matched;
  Pass(anchor, selection, &matched).survey();
  matched.solve();
  Pass(anchor, selection, &matched).write(op_file);
}

const Registration<TraceFormat> kOtf2Format{{"OTF2", ".otf2", import_archive}};

}  // namespace
}  // namespace foretrace::otf2
