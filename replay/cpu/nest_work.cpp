#include "replay/cpu/nest_work.h"

#include <bit>
#include <map>

#include "replay/cpu/team_barriers.h"
#include "replay/support/hashing.h"

namespace foretrace {
namespace {

// The work of the slowest thread and of all threads, by column.
using NestRow = std::map<uint32_t, std::pair<double, double>>;

class NestRows {
 public:
  explicit NestRows(NestWork& matrix) : matrix_(matrix) {}

  int64_t add(const NestRow& row) {
    if (row.empty()) return 0;
    uint64_t hash = 0;
    for (const auto& [column, work] : row)
      hash = mix(mix(hash, column), std::bit_cast<uint64_t>(work.second + work.first / 3));
    const auto [entry, is_new] = known_.try_emplace(hash, matrix_.row_starts.size() - 1);
    if (!is_new) return entry->second;
    for (const auto& [column, work] : row) {
      matrix_.columns.push_back(column);
      matrix_.slowest.push_back(work.first);
      matrix_.all.push_back(work.second);
    }
    matrix_.row_starts.push_back(std::ssize(matrix_.columns));
    return entry->second;
  }

  // Returns a row with the work of `rows` divided by `count`.
  int64_t add_share(const std::vector<int64_t>& rows, size_t count) {
    NestRow share;
    for (const int64_t row : rows) {
      for (int64_t at = matrix_.row_starts[row]; at < matrix_.row_starts[row + 1]; ++at) {
        auto& [slowest, all] = share[matrix_.columns[at]];
        slowest += matrix_.slowest[at] / static_cast<double>(count);
        all += matrix_.all[at] / static_cast<double>(count);
      }
    }
    return add(share);
  }

 private:
  NestWork& matrix_;
  std::unordered_map<uint64_t, int64_t> known_;
};

NestRow row_of(const Interval& interval, const Program& program,
               const std::vector<uint32_t>& columns, uint32_t nests, double barriers) {
  NestRow row;
  if (barriers > 0) row[nests] = {barriers, barriers};
  for (const Work& work : interval.threads) {
    std::map<uint32_t, double> own;
    for (const Count& record : work.records) {
      own[columns[record.key >> 1]] +=
          static_cast<double>(record.count) * work_of(program.blocks()[record.key >> 1]);
    }
    if (work.faults > 0) own[nests + 1] = static_cast<double>(work.faults);
    for (const auto& [column, amount] : own) {
      auto& [slowest, all] = row[column];
      slowest = std::max(slowest, amount);
      all += amount;
    }
  }
  return row;
}

}  // namespace

std::vector<uint32_t> nests_of_blocks(const Profile& profile) {
  constexpr uint64_t kFewPasses = 2;
  const Program& program = profile.program();
  std::vector<bool> repeats(program.blocks().size());
  for (Rank rank = 0; rank < profile.index().ranks.size(); ++rank) {
    profile.each_interval(rank, [&](const Interval& interval) {
      for (const Work& work : interval.threads) {
        for (const Count& record : work.records) {
          if (record.count > kFewPasses) repeats[record.key >> 1] = true;
        }
      }
    });
  }
  std::vector<uint32_t> nests;
  for (const Program::Block& block : program.blocks()) {
    uint32_t& nest = nests.emplace_back(hooks::kNoLoop);
    for (uint32_t loop = block.loop; loop != hooks::kNoLoop; loop = program.loops()[loop].parent) {
      if (repeats[program.loops()[loop].header]) nest = loop;
    }
  }
  return nests;
}

NestWork nest_work(const OpFile& file, const Profile& profile, const Callees& callees,
                   const std::unordered_map<uint64_t, uint32_t>& nest_of, uint32_t nests) {
  std::vector<uint32_t> columns(profile.program().blocks().size());
  for (const Count& record : profile.index().records)
    columns[record.key >> 1] = nest_of.at(profile.identity(record.key >> 1));
  const std::vector<std::string_view> sites = site_names(profile, callees);
  const auto reader = file.read();
  const TeamBarriers barriers(profile.program());
  NestWork found;
  NestRows rows(found);
  for (uint32_t nth = 0; nth < reader->threads().size(); ++nth) {
    const Thread& thread = reader->threads()[nth];
    struct Kind {
      std::vector<int64_t> rows;
      size_t used = 0;
    };
    std::map<Sites, Kind> kinds;
    profile.each_interval(thread.rank, [&](const Interval& interval) {
      if (interval.caller != thread.number) return;
      kinds[{sites[interval.after], sites[interval.before]}].rows.push_back(
          rows.add(row_of(interval, profile.program(), columns, nests, barriers.count(interval))));
    });
    std::vector<int64_t>& own = found.rows.emplace_back(1);
    const TimedIntervals timed(file, *reader, nth, !callees.empty(), {});
    for (const TimedIntervals::Interval& interval : timed.all) {
      const size_t count = interval.kind->second.count;
      Kind& kind = kinds[interval.kind->first];
      if (kind.rows.size() != count) kind.rows.assign(count, rows.add_share(kind.rows, count));
      own.push_back(kind.rows[kind.used++]);
    }
  }
  return found;
}

}  // namespace foretrace
