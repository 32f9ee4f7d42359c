// Binds the tables of a replay's transfers and history. Calls and kinds are given as numbers, where
// -1 means that there is none.
#include "replay/bindings/bindings.h"
#include "replay/history/critical_path.h"
#include "replay/history/pairs.h"
#include "replay/history/raster.h"
#include "replay/history/recorded.h"
#include "replay/history/spans.h"
#include "replay/history/wait_states.h"
#include "replay/prediction/exports/timelines.h"

namespace foretrace::bindings {
namespace {

nb::dict transfers(Outcome& outcome) {
  using Row = LoggedTransfer;
  InterruptPoll poll;
  const auto is_earlier = [&](const Row& one, const Row& other) {
    poll();
    // A replay's `order` leaves only the two legs of a rank's RMA access to itself tied.
    const auto key = [](const Row& row) {
      return std::tie(row.posted, row.sender, row.order, row.arrived, row.bytes);
    };
    return key(one) < key(other);
  };
  if (!std::ranges::is_sorted(outcome.log, is_earlier)) std::ranges::sort(outcome.log, is_earlier);
  return Columns(outcome.log)
      .add("sender", &Row::sender)
      .add("receiver", &Row::receiver)
      .add("bytes", &Row::bytes)
      .add("hops", &Row::hops)
      .add("operation", &Row::collective)
      .add("call", &Row::call)
      .add("posted_s", &Row::posted)
      .add("arrived_s", &Row::arrived)
      .add("transfer_s", [](const Row& row) { return row.arrived - row.started; })
      .table;
}

nb::dict pairs(const Outcome& outcome) {
  const std::vector<Pair> rows = sum_pairs(outcome.log);
  return Columns(rows)
      .add("sender", [](const Pair& row) { return row.key.sender; })
      .add("receiver", [](const Pair& row) { return row.key.receiver; })
      .add("operation", [](const Pair& row) { return row.key.collective; })
      .add("call", [](const Pair& row) { return row.key.call; })
      .add("size_below", [](const Pair& row) { return uint64_t{1} << row.key.size_bits; })
      .add("hops", [](const Pair& row) { return row.key.hops; })
      .add("messages", [&](const Pair& row) { return repeated(row.messages, outcome.repeats); })
      .add("bytes", [&](const Pair& row) { return repeated(row.bytes, outcome.repeats); })
      .add("transfer_s",
           [](const Pair& row) { return static_cast<double>(row.transfer_ps) / 1e12; })
      .table;
}

nb::dict timeline(const Outcome& outcome) {
  struct Row : Visit {
    const Thread* thread;
    Time waiting;
  };
  std::vector<Row> rows;
  for (const ThreadHistory& own : outcome.history) {
    check_interrupt();
    const size_t first = rows.size();
    for (const Visit& visit : own.visits) rows.push_back({visit, &own.thread, {}});
    for (const Wait& wait : own.waits) rows[first + wait.visit].waiting += wait.to - wait.from;
  }
  return Columns(rows)
      .add("rank", [](const Row& row) { return row.thread->rank; })
      .add("thread", [](const Row& row) { return row.thread->number; })
      .add("call", &Row::call)
      .add("entered_s", &Row::entered)
      .add("left_s", &Row::left)
      .add("waiting_s", &Row::waiting)
      .table;
}

nb::dict waits(const Outcome& outcome) {
  using Row = WaitState;
  const History& history = outcome.history;
  const std::vector<Row> rows = wait_states(history, outcome.length);
  return Columns(rows)
      .add("rank", [&](const Row& row) { return history[row.thread].thread.rank; })
      .add("thread", [&](const Row& row) { return history[row.thread].thread.number; })
      .add("kind", &Row::kind)
      .add("call", &Row::call)
      .add("partner", &Row::partner_call)
      .add("waits", [&](const Row& row) { return repeated(row.count, outcome.repeats); })
      .add("waiting_s", &Row::waiting)
      .add("passed_on_s", &Row::passed_on)
      .table;
}

nb::dict path(const Outcome& outcome) {
  using Row = PathStep;
  const History& history = outcome.history;
  const std::vector<Row> rows = critical_path(history);
  return Columns(rows)
      .add("rank", [&](const Row& row) { return history[row.thread].thread.rank; })
      .add("thread", [&](const Row& row) { return history[row.thread].thread.number; })
      .add("activity", [](const Row& row) { return static_cast<uint8_t>(row.activity); })
      .add("call", [&](const Row& row) { return history[row.thread].visits[row.visit].call; })
      .add("start_s", &Row::from)
      .add("seconds", [](const Row& row) { return row.to - row.from; })
      .table;
}

nb::dict raster(const Outcome& outcome, Rank ranks, Rank ranks_a_row, size_t slices) {
  return table_of(rasterize(outcome.history, outcome.length, ranks, ranks_a_row, slices));
}

nb::dict span_table(const std::vector<Span>& rows) {
  return Columns(rows)
      .add("rank", &Span::rank)
      .add("thread", &Span::thread)
      .add("start_s", &Span::from)
      .add("end_s", &Span::to)
      .add("seconds", &Span::seconds)
      .add("state", [](const Span& row) { return row.doing.state; })
      .add("call", [](const Span& row) { return row.doing.call; })
      .add("partner_rank", &Span::partner)
      .add("partner", [](const Span& row) { return row.doing.partner_call; })
      .table;
}

nb::dict spans(const Outcome& outcome, const std::vector<Rank>& first_ranks) {
  return span_table(exact_spans(outcome.history, job_ends(outcome.history, first_ranks)));
}

nb::dict slices(const Outcome& outcome, const std::vector<Rank>& first_ranks, Rank ranks_a_row,
                int64_t count) {
  const std::vector<Time> ends = job_ends(outcome.history, first_ranks);
  return span_table(sliced_spans(outcome.history, ends, outcome.length, ranks_a_row, count));
}

uint64_t visits(const Outcome& outcome) {
  uint64_t count = 0;
  for (const ThreadHistory& own : outcome.history) count += own.visits.size();
  return count;
}

nb::list export_timeline(const Ops& ops, const Outcome& outcome, const std::string& format,
                         const std::vector<Node>& node_of_rank, const std::string& title,
                         const std::string& target) {
  const exports::TimedRun run{ops, outcome, node_of_rank, title};
  return texts(format == "otf2" ? exports::write_otf2(run, target)
                                : exports::write_perfetto(run, target));
}

}  // namespace

void bind_history(nb::module_& module) {
  module.attr("WAITS") = texts(kWaitNames);
  module.attr("ACTIVITIES") = texts(kActivityNames);
  nb::borrow<nb::class_<Outcome>>(module.attr("Outcome"))
      .def("transfers", &transfers)
      .def("pairs", &pairs)
      .def("timeline", &timeline)
      .def("waits", &waits)
      .def("critical_path", &path)
      .def("raster", &raster)
      .def("spans", &spans)
      .def("slices", &slices)
      .def("visits", &visits);
  module.def("as_recorded", &as_recorded);
  module.def("export_timeline", &export_timeline);
}

}  // namespace foretrace::bindings
