// Binds what replay/extrapolation/ needs for each operation and each basic block.
#include "replay/bindings/bindings.h"
#include "replay/cpu/nest_work.h"
#include "replay/ops/grown.h"

namespace foretrace::bindings {
namespace {

template <class Value>
using Array = nb::ndarray<const Value, nb::ndim<1>, nb::c_contig>;

template <class To, class From>
std::vector<To> vector_of(const Array<From>& array) {
  return {array.data(), array.data() + array.size()};
}

// Each row of `rules` has the first four fields of an OpRule.
void add_thread(Segments& segments, const nb::ndarray<const int64_t, nb::shape<-1, 4>>& rules,
                const Array<int64_t>& starts) {
  std::vector<OpRule> own;
  own.reserve(rules.shape(0));
  for (size_t op = 0; op < rules.shape(0); ++op) {
    own.push_back({static_cast<Reach>(rules(op, 0)), static_cast<uint32_t>(rules(op, 1)),
                   static_cast<uint32_t>(rules(op, 2)), static_cast<Bytes>(rules(op, 3))});
  }
  segments.add(std::move(own), vector_of<size_t>(starts));
}

void make_grown(Grown* self, const Segments& segments, const Array<int64_t>& twins,
                const Array<int64_t>& peers, std::vector<std::vector<std::vector<Rank>>> groups,
                const Array<int64_t>& schedule, const Array<double>& factors) {
  new (self) Grown(segments, {vector_of<Rank>(twins), vector_of<Rank>(peers), std::move(groups)},
                   vector_of<uint32_t>(schedule), vector_of<double>(factors));
}

// Gives each thread the intervals of its twin. `cores` is how many threads run in each interval.
Retiming of_twins(const std::vector<Array<double>>& seconds,
                  const std::vector<Array<double>>& cores, const Array<int64_t>& twins) {
  Retiming recorded;
  for (const Array<double>& own : seconds) {
    std::vector<Time>& times = recorded.intervals.emplace_back();
    for (const double each : std::span(own.data(), own.size())) times.push_back(from_seconds(each));
  }
  for (const Array<double>& own : cores) {
    std::vector<Load>& loads = recorded.loads.emplace_back();
    for (const double each : std::span(own.data(), own.size()))
      loads.push_back({each > 1 ? static_cast<uint32_t>(std::lround(each * Load::kOneCore)) : 0});
  }
  Retiming found;
  for (const size_t twin : vector_of<size_t>(twins)) {
    found.intervals.push_back(recorded.intervals.at(twin));
    if (!cores.empty()) found.loads.push_back(recorded.loads.at(twin));
  }
  return found;
}

// Lists the sizes that collectives give for each peer, which is a world rank here.
nb::dict listed_blocks(const OpFile& file) {
  Rows<uint64_t, uint64_t, uint64_t, uint64_t> rows;
  const auto reader = file.read();
  InterruptPoll poll;
  for (uint32_t thread = 0; thread < reader->threads().size(); ++thread) {
    size_t nth = 0;
    for (Op op; reader->next(thread, op); ++nth, poll()) {
      const auto* collective = op.as<CollectiveOp>();
      if (collective == nullptr) continue;
      const std::span<const Rank> members = reader->members(collective->communicator);
      for (const PeerBytes& run : members.empty() ? std::span<PeerBytes>{} : collective->peers) {
        if (run.incoming && collective->collective != Collective::kAllgatherv) continue;
        for (const Rank peer : members.subspan(run.first, run.count))
          rows.add(thread, nth, peer, run.bytes);
      }
    }
  }
  return rows.table({"thread", "op", "peer", "bytes"});
}

// Returns the groups of ranks, and each communicator's group and the size of its first side.
nb::tuple groups_of(const OpFile& file) {
  const OpFileIndex& index = file.index();
  return nb::make_tuple(index.groups, Columns(index.communicators)
                                          .add("group", &Communicator::group)
                                          .add("first_side", &Communicator::first_side)
                                          .table);
}

// Lists the blocks that ran. `nest` is the identity of the nest's first block, or 0 outside nests.
// A block in a nest has the nest's place in the source.
nb::dict nest_table(const Profile& profile) {
  const Program& program = profile.program();
  const std::vector<uint32_t> nests = nests_of_blocks(profile);
  const auto executions = ThreadProfile{profile.index().records, {}, 0}.executions(program);
  Rows<uint64_t, uint64_t, uint64_t, uint64_t, double> rows;
  std::vector<std::string> functions, files;
  for (uint32_t nth = 0; nth < nests.size(); ++nth) {
    if (executions[nth] == 0) continue;
    const Program::Block& block = program.blocks()[nth];
    const hooks::Loop* loop = nests[nth] != hooks::kNoLoop ? &program.loops()[nests[nth]] : nullptr;
    const hooks::Place& place = loop != nullptr ? loop->place : block.place;
    rows.add(profile.identity(nth), loop != nullptr ? profile.identity(loop->header) : 0,
             place.line, executions[nth], work_of(block));
    functions.emplace_back(program.text(place.function));
    files.emplace_back(program.text(place.file));
  }
  nb::dict table = rows.table({"block", "nest", "line", "executions", "weight"});
  table["function"] = texts(functions);
  table["file"] = texts(files);
  return table;
}

nb::tuple work_table(const OpFile& file, const Profile& profile, const Callees& callees,
                     const Array<int64_t>& blocks, const Array<int64_t>& columns, uint32_t nests) {
  std::unordered_map<uint64_t, uint32_t> nest_of;
  for (size_t nth = 0; nth < blocks.size(); ++nth) nest_of[blocks(nth)] = columns(nth);
  NestWork work = nest_work(file, profile, callees, nest_of, nests);
  nb::list rows;
  for (std::vector<int64_t>& own : work.rows) rows.append(column(std::move(own)));
  return nb::make_tuple(column(std::move(work.slowest)), column(std::move(work.all)),
                        column(std::move(work.columns)), column(std::move(work.row_starts)), rows);
}

std::vector<std::pair<Rank, uint32_t>> unlike_threads(const Profile& profile) {
  std::vector<std::pair<Rank, uint32_t>> found;
  for (const ThreadId thread : profile.distinct_threads())
    found.emplace_back(thread.rank, thread.number);
  return found;
}

std::vector<Rank> like_ranks(const Profile& profile) {
  std::vector<Rank> found;
  for (const RankProfile& rank : profile.index().ranks) found.push_back(rank.like.at(0).rank);
  return found;
}

}  // namespace

void bind_growth(nb::module_& module) {
  nb::enum_<Reach>(module, "Reach", nb::is_arithmetic())
      .value("ONE", Reach::kOne)
      .value("ALL", Reach::kAll)
      .value("EVEN", Reach::kEven);
  nb::class_<Segments>(module, "Segments")
      .def(nb::init<const OpFile&>(), nb::keep_alive<1, 2>())
      .def("add", &add_thread);
  nb::class_<Grown, Ops>(module, "Grown").def("__init__", &make_grown, nb::keep_alive<1, 2>());
  nb::class_<Resized, Ops>(module, "Resized")
      .def(nb::init<const Segments&, std::vector<double>>(), nb::keep_alive<1, 2>());
  nb::class_<RetimedOps, Ops>(module, "RetimedOps")
      .def(nb::init<const Ops&, const Retiming&>(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>());
  module.def("retiming_of_twins", &of_twins);
  module.def("listed_blocks", &listed_blocks);
  module.def("groups_of", &groups_of);
  module.def("nest_table", &nest_table);
  module.def("nest_work", &work_table);
  module.def("like_ranks", &like_ranks);
  module.def("unlike_threads", &unlike_threads);
}

}  // namespace foretrace::bindings
