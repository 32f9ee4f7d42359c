// The tables of any job's operations.
#pragma once

#include "replay/bindings/bindings.h"
#include "replay/ops/traffic.h"
#include "replay/support/interner.h"

namespace foretrace::bindings {

// The distinct texts in one field of the calls, and the number of each call's.
inline std::pair<std::vector<std::string>, std::vector<uint32_t>> interned(
    std::span<const CallName> calls, std::string CallName::* field) {
  Interner<std::string> names;
  std::vector<uint32_t> numbers;
  for (const CallName& call : calls) numbers.push_back(names(call.*field));
  return {names.values(), numbers};
}

inline void bind_call_tables(nb::module_& module) {
  nb::class_<Ops> bound(module, "Ops");
  bound.def("call_names", [](const Ops& ops) {
    nb::dict fields;
    for (const auto& [key, field] : {std::pair{"function", &CallName::function},
                                     {"site", &CallName::site},
                                     {"region", &CallName::region}}) {
      const auto [names, numbers] = interned(ops.calls(), field);
      fields[key] = nb::make_tuple(texts(names), column(numbers));
    }
    return fields;
  });
  bound.def("mean_compute_s", [](const Ops& ops) { return mean_compute_s(*ops.source()); });
  bound.def("traffic", [](const Ops& ops) {
    const Traffic found =
        count_traffic(*ops.source(), interned(ops.calls(), &CallName::region).second);
    nb::dict table;
    table["sender"] = column(found.sender);
    table["receiver"] = column(found.receiver);
    table["size_below"] = column(found.size_below);
    table["messages"] = column(found.messages);
    table["bytes"] = column(found.bytes);
    table["region"] = column(found.region);
    return table;
  });
}

}  // namespace foretrace::bindings
