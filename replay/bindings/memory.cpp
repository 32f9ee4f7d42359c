#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <tuple>

#include "replay/bindings/bindings.h"
#include "replay/cache/lru_cache.h"
#include "replay/cache/profile.h"
#include "replay/cache/sdcm.h"
#include "replay/cpu/retime.h"
#include "replay/sources/op_file.h"

namespace foretrace::bindings {
namespace {

using Costs = std::pair<double, double>;
using CacheFields = std::tuple<uint64_t, uint64_t, uint32_t, Costs>;

nb::dict blocks(const Profile& profile) {
  std::vector<std::string> functions, files;
  std::vector<uint64_t> ids, lines, executions, operations, divisions, flops, untraced;
  uint64_t id = 0;
  for (const BlockProfile& block : profile.index().blocks) {
    ++id;
    if (block.executions == 0) continue;
    ids.push_back(id - 1);
    functions.push_back(block.function);
    files.push_back(block.file);
    lines.push_back(block.line);
    executions.push_back(block.executions);
    operations.push_back(block.executions * block.operations);
    divisions.push_back(block.executions * block.divisions);
    flops.push_back(block.executions * block.flops);
    untraced.push_back(block.executions * block.untraced);
  }
  nb::dict table;
  table["block"] = column(ids);
  table["function"] = texts(functions);
  table["file"] = texts(files);
  table["line"] = column(lines);
  table["executions"] = column(executions);
  table["operations"] = column(operations);
  table["divisions"] = column(divisions);
  table["flops"] = column(flops);
  table["untraced"] = column(untraced);
  return table;
}

// A first touch has an infinite distance.
nb::dict reuse(const Profile& profile) {
  std::vector<uint64_t> block, references;
  std::vector<double> from, to;
  const std::vector<BlockProfile>& all = profile.index().blocks;
  for (size_t id = 0; id < all.size(); ++id) {
    for (uint32_t bin = 0; bin < all[id].references_by_bin.size(); ++bin) {
      if (all[id].references_by_bin[bin] == 0) continue;
      const bool cold = bin == kFirstTouchBin;
      block.push_back(id);
      from.push_back(cold ? HUGE_VAL : static_cast<double>(bin_start(bin)));
      to.push_back(cold ? HUGE_VAL : static_cast<double>(bin_start(bin + 1) - 1));
      references.push_back(all[id].references_by_bin[bin]);
    }
  }
  nb::dict table;
  table["block"] = column(block);
  table["distance_from"] = column(std::move(from));
  table["distance_to"] = column(std::move(to));
  table["references"] = column(references);
  return table;
}

nb::dict intervals(const Profile& profile) {
  std::vector<uint64_t> ranks, threads, numbers, after, before, block, executions;
  for (Rank rank = 0; rank < profile.index().ranks.size(); ++rank) {
    std::map<uint32_t, uint64_t> seen;
    for (const Interval& interval : profile.intervals(rank)) {
      const uint64_t number = seen[interval.stream]++;
      for (const Work& work : interval.threads) {
        for (const Count& count : work.executions) {
          ranks.push_back(rank);
          threads.push_back(interval.stream);
          numbers.push_back(number);
          after.push_back(interval.after);
          before.push_back(interval.before);
          block.push_back(count.key);
          executions.push_back(count.count);
        }
      }
    }
  }
  nb::dict table;
  table["rank"] = column(ranks);
  table["thread"] = column(threads);
  table["interval"] = column(numbers);
  table["after"] = column(after);
  table["before"] = column(before);
  table["block"] = column(block);
  table["executions"] = column(executions);
  return table;
}

uint64_t untraced(const Profile& profile) {
  uint64_t count = 0;
  for (const BlockProfile& block : profile.index().blocks)
    count += block.executions * block.untraced;
  return count;
}

std::vector<int64_t> reuse_distances(const std::vector<uint64_t>& lines) {
  ReuseStack stack;
  std::vector<int64_t> distances;
  distances.reserve(lines.size());
  for (const uint64_t line : lines) distances.push_back(static_cast<int64_t>(stack.touch(line)));
  return distances;
}

void make_host(ComputeHost* self, const std::vector<CacheFields>& caches, Costs memory,
               Costs operation, Costs division, bool latency_bound, const Profile& profile,
               std::vector<uint32_t> ranks_on_node) {
  Processor processor{{},
                      {memory.first, memory.second},
                      {operation.first, operation.second},
                      {division.first, division.second},
                      latency_bound};
  for (const auto& [lines, ways, shared_by, cost] : caches) {
    processor.caches.push_back({lines, ways, shared_by, {cost.first, cost.second}});
  }
  new (self) ComputeHost{std::move(processor), &profile, std::move(ranks_on_node)};
}

}  // namespace

void bind_memory(nb::module_& module) {
  module.def("build_profile", &Profile::build);
  module.def("simulate_misses", &simulate_misses);
  module.def("hit_probability", &hit_probability);
  module.def("reuse_distances", &reuse_distances);
  nb::class_<Profile>(module, "Profile")
      .def(nb::init<const std::string&>())
      .def("blocks", &blocks)
      .def("reuse", &reuse)
      .def("intervals", &intervals)
      .def("untraced", &untraced)
      .def("sites", [](const Profile& self) { return texts(self.index().sites); })
      .def("distinct_lines", [](const Profile& self) { return self.index().distinct_lines; });
  constexpr size_t kProfileArgument = 7;
  nb::class_<ComputeHost>(module, "ComputeHost")
      .def("__init__", &make_host, nb::keep_alive<1, kProfileArgument>());
  nb::class_<Retiming>(module, "Retiming")
      .def_ro("measured_s", &Retiming::measured_s)
      .def_ro("unmatched_s", &Retiming::unmatched_s)
      .def_ro("explained_s", &Retiming::explained_s)
      .def_ro("most_threads_on_node", &Retiming::most_threads_on_node);
  module.def(
      "retime",
      [](const OpFile& file, const ComputeHost& target, const ComputeHost* source,
         const Callees& callees) { return retime(*file.source(), target, source, callees); },
      nb::arg("ops"), nb::arg("target"), nb::arg("source").none(), nb::arg("callees"));
}

}  // namespace foretrace::bindings
