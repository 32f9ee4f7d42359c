#include "replay/readers/otf2/event_table.h"

#include <algorithm>
#include <bit>
#include <map>

#include "replay/readers/otf2/event_rows.h"
#include "replay/support/workers.h"

namespace foretrace::otf2 {
namespace {

constexpr unsigned kMostThreads = 8;

// Gives each location a rank and a thread number. A rank's CPU threads come first, then its
// accelerators, and then its other locations, such as metric locations.
std::vector<EventTable::RowRange> number_locations(const Definitions& definitions) {
  std::vector<EventTable::RowRange> ranges;
  auto left = definitions.locations;
  std::map<OTF2_LocationGroupRef, int32_t> rank_of_group;
  std::map<int32_t, int32_t> threads_of_rank;
  const auto add = [&](const Location& location, int32_t rank) {
    rank_of_group.emplace(location.group, rank);
    ranges.push_back({location.id, rank, threads_of_rank[rank]++});
  };
  int32_t rank = 0;
  for (const Process& process : definitions.ranks) {
    for (const auto* locations : {&process.threads, &process.accelerators}) {
      for (const Location& location : *locations) {
        if (left.erase(location.id) > 0) add(location, rank);
      }
    }
    ++rank;
  }
  for (const auto& [id, location] : left) {
    add(location, rank_of_group.emplace(location.group, EventColumns::kAbsent).first->second);
  }
  std::ranges::stable_sort(ranges, {}, &EventTable::RowRange::rank);
  return ranges;
}

}  // namespace

EventTable::EventTable(const std::string& anchor) {
  Archive archive(anchor);
  known_.definitions = Definitions::read(archive, known_.import);
  name_regions();
  ranges_ = number_locations(known_.definitions);
  uint64_t rows = 0;
  for (RowRange& range : ranges_) {
    check_interrupt();
    const Location& location = known_.definitions.locations.at(range.location);
    range.rows = has_events(archive, location) ? archive.count_events(location.id) : 0;
    range.first_row = std::exchange(rows, rows + range.rows);
  }
  columns_.each([&](const char* /*name*/, auto& column) { column.resize(rows); });
  const unsigned threads = std::min(usable_cores(), kMostThreads);
  while (workers_.size() < std::min<size_t>(threads, ranges_.size())) {
    workers_.start([this, anchor](const std::stop_token& stop) { return read_some(anchor, stop); });
  }
}

void EventTable::name_regions() {
  const auto& regions = known_.definitions.regions;
  for (const auto& [id, region] : regions) region_names_.push_back(region.name);
  std::ranges::sort(region_names_);
  region_names_.erase(std::ranges::unique(region_names_).begin(), region_names_.end());
  for (const auto& [id, region] : regions) {
    const auto name = std::ranges::lower_bound(region_names_, region.name);
    known_.region_codes[id] = static_cast<int32_t>(name - region_names_.begin());
  }
}

OTF2_TimeStamp EventTable::read_some(const std::string& anchor, const std::stop_token& stop) {
  // Each worker thread opens the archive itself, since separate libotf2 readers share no state.
  Archive archive(anchor);
  std::vector<OTF2_LocationRef> all;
  all.reserve(ranges_.size());
  for (const RowRange& range : ranges_) all.push_back(range.location);
  archive.select(all);
  OTF2_TimeStamp earliest = OTF2_UNDEFINED_TIMESTAMP;
  for (size_t nth = next_range_++; nth < ranges_.size(); nth = next_range_++) {
    if (ranges_[nth].rows == 0) continue;
    earliest = std::min(earliest, read_rows(archive, known_, ranges_[nth], columns_, stop));
  }
  return earliest;
}

EventColumns EventTable::take() {
  OTF2_TimeStamp earliest = OTF2_UNDEFINED_TIMESTAMP;
  for (size_t nth = 0; nth < workers_.size(); ++nth) {
    earliest = std::min(earliest, workers_.wait(nth));
  }
  const auto ticks_per_second = static_cast<double>(known_.definitions.ticks_per_second);
  InterruptPoll poll;
  for (double& time : columns_.time_s) {
    time = static_cast<double>(std::bit_cast<OTF2_TimeStamp>(time) - earliest) / ticks_per_second;
    poll();
  }
  return std::move(columns_);
}

}  // namespace foretrace::otf2
