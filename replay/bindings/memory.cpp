// Binds reuse profiles, their tables, and the cache misses that follow from them.
#include "replay/bindings/bindings.h"
#include "replay/memory/misses.h"
#include "replay/memory/profile.h"
#include "replay/memory/sdcm.h"

namespace foretrace::bindings {
namespace {

// Calls `add(from, to, references)` for each bin of reuse distances. A line's first touch has an
// infinite distance.
void each_bin(const std::vector<Count>& bins, const auto& add) {
  for (const auto& [bin, count] : bins) {
    const bool cold = bin == kFirstTouchBin;
    add(cold ? HUGE_VAL : static_cast<double>(bin_start(bin)),
        cold ? HUGE_VAL : static_cast<double>(bin_start(bin + 1) - 1), count);
  }
}

nb::dict reuse(const Profile& profile, bool by_rank) {
  std::map<uint32_t, Histogram> groups;
  profile.each_thread([&](Rank rank, uint32_t thread) {
    for (const SiteProfile& site : profile.thread(rank, thread).sites) {
      Histogram& group = groups[by_rank ? rank : profile.program().sites()[site.site].block];
      for (const Count& bin : site.bins) group.add(bin.key, bin.count);
    }
  });
  Rows<uint64_t, double, double, uint64_t> rows;
  for (const auto& [key, bins] : groups) {
    const uint64_t group = by_rank ? key : profile.identity(key);
    each_bin(bins.sparse(), [&](auto... bin) { rows.add(group, bin...); });
  }
  return rows.table({by_rank ? "rank" : "block", "distance_from", "distance_to", "references"});
}

nb::dict site_reuse(const Profile& profile, Rank rank, uint32_t thread) {
  Rows<uint64_t, double, double, uint64_t, uint64_t> rows;
  for (const SiteProfile& site : profile.thread(rank, thread).sites) {
    const uint64_t block = profile.identity(profile.program().sites()[site.site].block);
    each_bin(site.bins, [&](auto... bin) { rows.add(site.site, bin..., block); });
  }
  return rows.table({"site", "distance_from", "distance_to", "references", "block"});
}

nb::dict intervals(const Profile& profile) {
  Rows<uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t> rows;
  InterruptPoll poll;
  Counter by_block;
  by_block.reserve_keys(profile.program().blocks().size());
  for (Rank rank = 0; rank < profile.index().ranks.size(); ++rank) {
    std::map<uint32_t, uint64_t> seen;
    for (const Interval& interval : profile.intervals(rank)) {
      const uint64_t number = seen[interval.caller]++;
      for (const Work& work : interval.threads) {
        poll(1 + work.records.size());
        for (const Count& record : work.records) by_block.add(record.key >> 1, record.count);
        for (const Count& count : by_block.take()) {
          rows.add(rank, interval.caller, number, interval.after, interval.before,
                   profile.identity(count.key), count.count);
        }
      }
    }
  }
  return rows.table({"rank", "thread", "interval", "after", "before", "block", "executions"});
}

// For each cache: its number of lines, its associativity, and how many cores share it.
using Caches = std::vector<std::tuple<uint64_t, uint64_t, uint64_t>>;

// Returns a table of misses by rank and block, and the write-backs of each cache level.
std::pair<nb::dict, std::vector<double>> misses(const Profile& profile, const Caches& caches,
                                                const std::vector<uint64_t>& busy_cores,
                                                bool simulates) {
  const Program& program = profile.program();
  std::map<std::pair<Rank, uint32_t>, std::vector<double>> rows;
  std::vector<double> write_backs(caches.size());
  profile.each_thread([&](Rank rank, uint32_t thread) {
    std::vector<CacheShape> shapes;
    for (const auto& [lines, ways, shared_by] : caches) {
      shapes.push_back(
          CacheShape{lines, ways, 0}.resized(lines / std::min(shared_by, busy_cores.at(rank))));
    }
    const ThreadProfile own = profile.thread(rank, thread);
    const Misses found = simulates ? simulated_misses(*profile.trace(rank, thread), own,
                                                      profile.index().line_bits, shapes)
                                   : sdcm_misses(program, own, shapes);
    for (const SiteProfile& site : own.sites) {
      std::vector<double>& row = rows[{rank, program.sites()[site.site].block}];
      row.resize(1 + caches.size());
      row[0] += static_cast<double>(site.references());
      for (size_t nth = 0; nth < caches.size(); ++nth)
        row[1 + nth] += found.by_site[site.site][nth];
    }
    for (size_t nth = 0; nth < found.write_backs.size(); ++nth) {
      write_backs[nth] += found.write_backs[nth];
    }
  });
  const std::vector sums(rows.begin(), rows.end());
  Columns columns(sums);
  columns.add("rank", [](const auto& row) { return row.first.first; })
      .add("block", [&](const auto& row) { return profile.identity(row.first.second); })
      .add("references", [](const auto& row) { return row.second[0]; });
  for (size_t nth = 0; nth < caches.size(); ++nth)
    columns.add(concat("misses_", nth).c_str(),
                [&](const auto& row) { return row.second[1 + nth]; });
  return {columns.table, write_backs};
}

// Returns for each rank whether it, or a rank with a like thread, has touched any line.
std::vector<uint64_t> touches_memory(const Profile& profile) {
  std::vector<uint64_t> found(profile.index().ranks.size());
  profile.each_thread([&](Rank rank, uint32_t thread) {
    if (profile.index().ranks.at(profile.like(rank, thread).rank).distinct_lines > 0)
      found[rank] = 1;
  });
  return found;
}

// Reads the accesses of one memory trace. It builds no reuse profile, which would double the time.
class AccessReader {
 public:
  explicit AccessReader(const std::string& path) : trace_(path, program_) {}

  [[nodiscard]] size_t excerpts() const { return trace_.excerpts(); }
  nb::dict excerpt(size_t nth) {
    Rows<uint64_t, uint64_t, uint64_t, int8_t> rows;
    program_.each_access(trace_.excerpt(nth), [&](uint32_t site, uint64_t address, uint64_t bytes) {
      const auto& own = program_.sites()[site];
      rows.add(program_.blocks()[own.block].identity, address, bytes, own.is_store != 0 ? 1 : 0);
    });
    nb::dict table = rows.table({"block", "address", "bytes", "is_store"});
    table["is_store"] = table["is_store"].attr("view")("bool");
    return table;
  }

 private:
  Program program_;
  MemoryReader trace_;
};

// Returns the reuse distance of each access, for the tests. The stack gets `batch` lines at a time.
std::vector<int64_t> reuse_distances(const std::vector<uint64_t>& lines, size_t batch) {
  ReuseStack stack;
  batch = std::clamp<size_t>(batch, 1, ReuseStack<>::kBatch);
  std::vector<uint64_t> distances(lines.size());
  InterruptPoll poll;
  for (size_t at = 0; at < lines.size(); at += batch, poll(batch)) {
    if (batch == 1) {
      distances[at] = stack.touch(lines[at]);
    } else {
      stack.touch_all({&lines[at], std::min(batch, lines.size() - at)}, &distances[at]);
    }
  }
  return {distances.begin(), distances.end()};
}

std::vector<uint64_t> distinct_lines(const Profile& profile) {
  std::vector<uint64_t> lines;
  for (const RankProfile& rank : profile.index().ranks) lines.push_back(rank.distinct_lines);
  return lines;
}

}  // namespace

void bind_memory(nb::module_& module) {
  module.def("build_profile", &Profile::build);
  module.def("build_profile_from", &Profile::build_for);
  module.def("hit_probability", &hit_probability);
  module.def("reuse_distances", &reuse_distances, nb::arg("lines"), nb::arg("batch") = 1);
  nb::class_<AccessReader>(module, "AccessReader")
      .def(nb::init<const std::string&>())
      .def_prop_ro("excerpts", &AccessReader::excerpts)
      .def("excerpt", &AccessReader::excerpt);
  nb::class_<Profile>(module, "Profile")
      .def(nb::init<Profile::Traces, const std::string&>())
      .def("reuse", [](const Profile& self) { return reuse(self, false); })
      .def("rank_reuse", [](const Profile& self) { return reuse(self, true); })
      .def("site_reuse", &site_reuse)
      .def("intervals", &intervals)
      .def("misses", &misses)
      .def("sites", [](const Profile& self) { return texts(self.index().sites); })
      .def("distinct_threads", [](const Profile& self) { return self.distinct_threads().size(); })
      .def("touches_memory", &touches_memory)
      .def("distinct_lines", &distinct_lines)
      .def_prop_ro("is_estimate", [](const Profile& self) { return self.index().is_estimate; })
      .def_prop_ro("lost_words", [](const Profile& self) { return self.index().lost_words; });
}

}  // namespace foretrace::bindings
