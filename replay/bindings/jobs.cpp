// Binds the kinds of job. Python reads and writes operations as rows of integers, with times in
// picoseconds.
#include "replay/bindings/bindings.h"
#include "replay/jobs/motifs/motif_job.h"
#include "replay/ops/listing.h"
#include "replay/ops/side_by_side.h"

namespace foretrace::bindings {
namespace {

int64_t to_number(Time time) { return time.count(); }
int64_t to_number(auto value) { return static_cast<int64_t>(value); }

// Maps the fields of operations to the columns that Python has named. The first column holds
// the operation's kind.
class OpColumns {
 public:
  explicit OpColumns(std::vector<std::string> names) : names_(std::move(names)) {}

  // Calls `visit(column, field)` for each field of a header or a payload that has a column.
  template <class Part>
  void each(Part& part, const auto& visit) {
    const auto [entry, is_new] = columns_.try_emplace(Part::kFieldNames);
    if (is_new) {
      for (const std::string& field : field_names<Part>())
        entry->second.push_back(std::ranges::find(names_, field) - names_.begin());
    }
    auto column = entry->second.begin();
    std::apply(
        [&](auto&... field) {
          ((*column < names_.size() ? visit(*column, field) : void(), ++column), ...);
        },
        part.fields());
  }

 private:
  std::vector<std::string> names_;
  std::map<const char*, std::vector<size_t>> columns_;
};

nb::tuple rows_of(OpReader& reader, uint32_t thread, const std::vector<std::string>& names) {
  constexpr size_t kMostRows = 1 << 24;
  OpColumns columns(names);
  std::vector<int64_t> numbers;
  InterruptPoll poll;
  for (Op op; reader.next(thread, op); op = {.call = op.call}, poll()) {
    const size_t row = numbers.size();
    if (row > kMostRows * names.size()) fail("a rank has over 2^24 operations");
    numbers.resize(row + names.size());
    numbers[row] = to_number(op.kind());
    const auto write = [&](size_t column, auto field) { numbers[row + column] = to_number(field); };
    columns.each(op, write);
    std::visit([&](auto& payload) { columns.each(payload, write); }, op.payload);
  }
  return nb::make_tuple(reader.threads()[thread].rank, column(std::move(numbers)));
}

void add_rank(Listing& listing, const nb::ndarray<const int64_t, nb::ndim<2>, nb::c_contig>& rows,
              const std::vector<std::string>& names) {
  OpColumns columns(names);
  std::vector<Op> ops(rows.shape(0));
  for (const int64_t* row = rows.data(); Op & op : ops) {
    const auto read = [&]<class Field>(size_t column, Field& field) {
      field = static_cast<Field>(row[column]);
    };
    columns.each(op, read);
    op.emplace(row[0], [&](auto& payload) { columns.each(payload, read); });
    row += names.size();
  }
  listing.add_rank(ops);
}

// A call's function, site and region. The site is given as its label, file and line.
using Named = std::tuple<std::string, std::tuple<std::string, std::string, uint32_t>, std::string>;

void make_listing(Listing* self, const std::vector<Named>& names,
                  std::vector<std::vector<Rank>> communicators) {
  std::vector<CallName> calls;
  calls.reserve(names.size());
  for (const auto& [function, site, region] : names)
    calls.push_back({function, std::make_from_tuple<CallSite>(site), region});
  new (self) Listing(std::move(calls), std::move(communicators));
}

// Returns how many ranks take part, the collective that each of them calls, and how often.
nb::tuple add_motif(MotifJob& job, const std::string& name, std::map<std::string, double> values,
                    const std::string& line) {
  const Motif& motif = job.add(name, std::move(values), line);
  const auto [kind, calls] = motif.collectives();
  return nb::make_tuple(motif.ranks(), name_of(kind), calls);
}

}  // namespace

void bind_jobs(nb::module_& module) {
  nb::enum_<OpKind>(module, "OpKind", nb::is_arithmetic())
      .value("PAUSE", OpKind::kPause)
      .value("FILE", OpKind::kFile)
      .value("BUFFER", OpKind::kBuffer)
      .value("SEND", OpKind::kSend)
      .value("RECEIVE", OpKind::kReceive)
      .value("WAIT", OpKind::kWait)
      .value("COLLECTIVE", OpKind::kCollective)
      .value("ACCESS", OpKind::kAccess)
      .value("LOCK", OpKind::kLock);
  nb::enum_<Completion>(module, "Completion", nb::is_arithmetic())
      .value("IN_CALL", Completion::kInCall)
      .value("IN_THREAD", Completion::kInThread);
  nb::enum_<SendMode>(module, "SendMode", nb::is_arithmetic())
      .value("STANDARD", SendMode::kStandard)
      .value("SYNCHRONOUS", SendMode::kSynchronous)
      .value("ALWAYS_EAGER", SendMode::kAlwaysEager)
      .value("FREE", SendMode::kFree)
      .value("COMBINED", SendMode::kCombined);
  nb::dict parameters;
  for (const MotifKind& kind : registry<MotifKind>()) parameters[kind.name] = kind.parameters;
  module.attr("MOTIFS") = parameters;
  nb::class_<MotifJob, Ops> job(module, "MotifJob");
  job.def(nb::init<Rank, uint64_t, uint64_t>()).def("add", &add_motif);
  nb::class_<Listing, Ops>(module, "Listing")
      .def("__init__", &make_listing)
      .def("add_rank", &add_rank);
  nb::class_<SideBySide, Ops>(module, "SideBySide")
      .def(nb::init<>())
      .def("add", &SideBySide::add, nb::keep_alive<1, 2>())
      .def("joined", &SideBySide::joined, nb::arg("retimings").none(),
           nb::sig("def joined(self, retimings: list[Retiming | None]) -> Retiming"));
  nb::class_<OpReader>(module, "Reader")
      .def_prop_ro("threads", [](const OpReader& self) { return self.threads().size(); })
      .def("rows", &rows_of)
      .def("members", [](const OpReader& self, uint32_t communicator) {
        const std::span<const Rank> members = self.members(communicator);
        return std::vector(members.begin(), members.end());
      });
}

}  // namespace foretrace::bindings
