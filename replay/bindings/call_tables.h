// Binds what every job has: the names of its calls, its traffic and a reader of its operations.
#pragma once

#include "replay/bindings/bindings.h"
#include "replay/ops/traffic.h"
#include "replay/readers/call_site.h"
#include "replay/support/interner.h"

namespace foretrace::bindings {

// Returns the distinct texts in one field of the calls, and for each call the index of its text.
inline std::pair<std::vector<std::string>, std::vector<uint32_t>> interned(
    std::span<const CallName> calls, std::string (*field)(const CallName&)) {
  Interner<std::string> names;
  std::vector<uint32_t> numbers;
  for (const CallName& call : calls) numbers.push_back(names(field(call)));
  return {names.values(), numbers};
}

inline std::string region_of(const CallName& call) { return call.region; }

inline nb::tuple site_fields(const CallSite& site) {
  return nb::make_tuple(lenient_text(site.label), lenient_text(site.file), site.line);
}

inline void bind_call_tables(nb::module_& module) {
  nb::class_<Ops> bound(module, "Ops");
  bound.def("call_names", [](const Ops& ops) {
    nb::dict fields;
    const auto add = [&](const char* key, std::string (*field)(const CallName&)) {
      const auto [names, numbers] = interned(ops.calls(), field);
      fields[key] = nb::make_tuple(texts(names), column(numbers));
    };
    add("function", [](const CallName& call) { return call.function; });
    add("site", [](const CallName& call) { return call.site.label; });
    add("region", region_of);
    return fields;
  });
  bound.def_prop_ro("has_choices", &Ops::has_choices);
  bound.def("read", &Ops::read, nb::keep_alive<0, 1>());
  bound.def("sites", [](const Ops& ops) {
    nb::list sites;
    for (const CallName& call : ops.calls()) sites.append(site_fields(call.site));
    return sites;
  });
  module.def("decode_call_site",
             [](const std::string& label) { return site_fields(decode_call_site(label)); });
  bound.def("mean_compute_s", [](const Ops& ops) { return mean_compute_s(*ops.read()); });
  bound.def("traffic", [](const Ops& ops) {
    return table_of(count_traffic(*ops.read(), interned(ops.calls(), region_of).second));
  });
}

}  // namespace foretrace::bindings
