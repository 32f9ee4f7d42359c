// Operations to and from Python, as rows of whole numbers. Times are picoseconds.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "replay/bindings/bindings.h"
#include "replay/ops/listing.h"
#include "replay/ops/side_by_side.h"
#include "replay/support/interrupt.h"

namespace foretrace::bindings {
namespace {

// In the order of replay/ops/rows.py.
auto columns_of(auto& op) {
  return std::tie(op.kind, op.call, op.starts_call, op.blocks, op.completion, op.slot,
                  op.communicator, op.peer, op.tag, op.sequence, op.position, op.bytes, op.fetched,
                  op.mode, op.collective, op.is_file, op.is_probe, op.is_control, op.has_peers,
                  op.chance, op.polls, op.compute, op.pause, op.is_in_place, op.reduction);
}
constexpr size_t kColumns = std::tuple_size_v<decltype(columns_of(std::declval<Op&>()))>;

int64_t to_number(Time time) { return time.count(); }
int64_t to_number(auto value) { return static_cast<int64_t>(value); }

nb::tuple rows_of(Source& source, uint32_t stream) {
  constexpr size_t kMostRows = 1 << 24;
  std::vector<int64_t> numbers;
  InterruptPoll poll;
  for (Op op; source.next(stream, op); op = {.call = op.call}, poll()) {
    if (numbers.size() > kMostRows * kColumns) fail("a rank has over 2^24 operations");
    std::apply([&](const auto&... field) { (numbers.push_back(to_number(field)), ...); },
               columns_of(op));
  }
  return nb::make_tuple(source.streams()[stream].rank, column(std::move(numbers)));
}

using OpRows = nb::ndarray<const int64_t, nb::shape<-1, kColumns>, nb::c_contig>;

void add_rank(Listing& listing, const OpRows& rows) {
  std::vector<Op> ops(rows.shape(0));
  const int64_t* number = rows.data();
  for (Op& op : ops) {
    std::apply(
        [&]<class... Field>(Field&... field) { ((field = static_cast<Field>(*number++)), ...); },
        columns_of(op));
  }
  listing.add_rank(ops);
}

using Named = std::tuple<std::string, std::string, std::string>;

void make_listing(Listing* self, const std::vector<Named>& names,
                  std::vector<std::vector<Rank>> communicators) {
  std::vector<CallName> calls;
  calls.reserve(names.size());
  for (const auto& [function, site, region] : names) calls.push_back({function, site, region});
  new (self) Listing(std::move(calls), std::move(communicators));
}

// Reads each stream once.
struct Reader {
  std::unique_ptr<Source> source;

  explicit Reader(const Ops& ops) : source(ops.source()) {}
};

}  // namespace

void bind_jobs(nb::module_& module) {
  nb::class_<Listing, Ops>(module, "Listing")
      .def("__init__", &make_listing)
      .def("add_rank", &add_rank);
  nb::class_<SideBySide, Ops>(module, "SideBySide")
      .def(nb::init<>())
      .def("add", &SideBySide::add, nb::keep_alive<1, 2>())
      .def("joined", &SideBySide::joined, nb::arg("retimings").none());
  nb::class_<Reader>(module, "Reader")
      .def(nb::init<const Ops&>(), nb::keep_alive<1, 2>())
      .def_prop_ro("streams", [](const Reader& self) { return self.source->streams().size(); })
      .def("rows", [](Reader& self, uint32_t stream) { return rows_of(*self.source, stream); })
      .def("members", [](const Reader& self, uint32_t communicator) {
        const std::span<const Rank> members = self.source->members(communicator);
        return std::vector(members.begin(), members.end());
      });
}

}  // namespace foretrace::bindings
