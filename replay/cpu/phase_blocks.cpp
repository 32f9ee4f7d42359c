#include "replay/cpu/phase_blocks.h"

#include <map>
#include <utility>

namespace foretrace {

std::vector<double> blocks_before(const OpFile& file, const Profile& profile,
                                  const Callees& callees, const std::vector<bool>& is_chosen,
                                  Rank rank) {
  struct Kind {
    std::vector<bool> is_chosen;
    size_t used = 0;
  };
  std::map<std::pair<uint32_t, Sites>, Kind> kinds;
  const auto reader = file.read();
  for (uint32_t thread = 0; thread < reader->threads().size(); ++thread) {
    const Thread& own = reader->threads()[thread];
    if (own.rank != rank) continue;
    const TimedIntervals timed(file, *reader, thread, !callees.empty(), {});
    for (const TimedIntervals::Interval& interval : timed.all)
      kinds[{own.number, interval.kind->first}].is_chosen.push_back(is_chosen.at(interval.call));
  }
  const std::vector<std::string_view> sites = site_names(profile, callees);
  std::vector<double> counts(profile.program().blocks().size());
  profile.each_interval(rank, [&](const Interval& interval) {
    const auto found =
        kinds.find({interval.caller, {sites[interval.after], sites[interval.before]}});
    if (found == kinds.end()) return;
    Kind& kind = found->second;
    if (!kind.is_chosen[kind.used++ % kind.is_chosen.size()]) return;
    for (const Work& work : interval.threads) {
      for (const Count& record : work.records)
        counts[record.key >> 1] += static_cast<double>(record.count);
    }
  });
  return counts;
}

}  // namespace foretrace
