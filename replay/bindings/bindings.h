// What the files of the module foretrace.replay._native share. Python gets times as seconds, and
// tables as dicts of NumPy columns. NumPy is imported only when a table is asked for, which keeps
// start-up short.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <concepts>
#include <functional>
#include <span>

#include "base/python_error.h"
#include "replay/ops/retimed.h"
#include "replay/support/interrupt.h"
#include "replay/support/notice.h"
#include "replay/support/pool.h"

namespace foretrace::bindings {

namespace nb = nanobind;

void bind_traces(nb::module_& module);
void bind_events(nb::module_& module);
void bind_code_tables(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_compute(nb::module_& module);
void bind_collectives(nb::module_& module);
void bind_network(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_growth(nb::module_& module);
void bind_replay(nb::module_& module);
void bind_history(nb::module_& module);

// Hands the values over to NumPy without a copy.
template <class Value, class Allocator>
  requires std::is_signed_v<Value>
nb::object column(std::vector<Value, Allocator> values) {
  using Values = decltype(values);
  if (values.empty()) values.reserve(1);
  auto* owned = new Values(std::move(values));
  const nb::capsule owner(owned, [](void* held) noexcept { delete static_cast<Values*>(held); });
  return nb::cast(
      nb::ndarray<nb::numpy, Value, nb::ndim<1>>(owned->data(), {owned->size()}, owner));
}

// Whole numbers are signed in tables, so that a user's subtraction cannot wrap around.
template <std::unsigned_integral Value>
nb::object column(const std::vector<Value>& values) {
  return column(std::vector<int64_t>(values.begin(), values.end()));
}

// Builds a table from rows, one column at a time. A field is a member or a function of a row.
template <class Row>
class Columns {
 public:
  template <class Allocator>
  explicit Columns(const std::vector<Row, Allocator>& rows) : rows_(rows) {}

  template <class Field>
  Columns& add(const char* name, const Field& field) {
    std::vector<decltype(cell(std::invoke(field, rows_.front())))> cells;
    cells.reserve(rows_.size());
    InterruptPoll poll;
    for (const Row& row : rows_) {
      poll();
      cells.push_back(cell(std::invoke(field, row)));
    }
    table[name] = column(std::move(cells));
    return *this;
  }

  nb::dict table;

 private:
  static double cell(Time time) { return to_seconds(time); }
  static double cell(double value) { return value; }
  static int64_t cell(uint8_t value) { return value; }
  static int64_t cell(uint32_t value) { return value == kNone ? -1 : int64_t{value}; }
  static int64_t cell(uint64_t value) { return static_cast<int64_t>(value); }

  std::span<const Row> rows_;
};

// Builds a table one row at a time.
template <class... Cells>
class Rows {
 public:
  void add(Cells... cells) {
    std::apply([&](auto&... own) { (own.push_back(cells), ...); }, columns_);
  }
  nb::dict table(std::array<const char*, sizeof...(Cells)> names) {
    nb::dict table;
    auto name = names.begin();
    std::apply([&](auto&... own) { ((table[*name++] = column(std::move(own))), ...); }, columns_);
    return table;
  }

 private:
  std::tuple<std::vector<Cells>...> columns_;
};

// Converts strings that may not be valid UTF-8.
nb::list texts(const auto& items) {
  nb::list list;
  for (const std::string_view item : items) list.append(lenient_text(item));
  return list;
}

// Converts warnings to pairs of code and text.
inline nb::list coded(const std::vector<Notice>& warnings) {
  nb::list list;
  for (const auto& [code, text] : warnings) list.append(nb::make_tuple(code, lenient_text(text)));
  return list;
}

// Calls `use` with a reader of the job's operations, to which the retiming applies unless it is
// null.
auto with_reader(const Ops& ops, const Retiming* retiming, const auto& use) {
  const auto measured = ops.read();
  std::optional<Retimed> retimed;
  return use(retiming != nullptr ? retimed.emplace(*measured, *retiming) : *measured);
}

// Returns the names in a struct's FORETRACE_FIELDS.
template <class Record>
std::vector<std::string> field_names() {
  std::vector<std::string> names;
  std::istringstream list(Record::kFieldNames);
  for (std::string name; std::getline(list >> std::ws, name, ',');)
    names.push_back(name.substr(0, name.find('.')));
  return names;
}

// Calls `visit(name, field)` for each of a struct's FORETRACE_FIELDS.
template <class Record>
void each_field(Record& record, const auto& visit) {
  const std::vector<std::string> names = field_names<Record>();
  auto name = names.begin();
  std::apply([&](auto&... field) { (visit(name++->c_str(), field), ...); }, record.fields());
}

// Converts a struct whose FORETRACE_FIELDS are columns to a table.
nb::dict table_of(auto columns) {
  nb::dict table;
  each_field(columns, [&](const char* name, auto& own) { table[name] = column(std::move(own)); });
  return table;
}

}  // namespace foretrace::bindings
