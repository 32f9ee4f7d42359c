// Reads the fields of replay/machine/native.py.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "replay/bindings/collectives.h"
#include "replay/mpi/costs.h"

namespace foretrace::bindings {

inline Curve to_curve(nb::handle given) {
  using Fields = std::tuple<uint64_t, uint64_t, double, double>;
  Curve curve;
  curve.pieces.clear();
  for (const auto& [up_to, from, at_from_s, per_unit_s] : nb::cast<std::vector<Fields>>(given)) {
    curve.pieces.push_back({up_to, from, from_seconds(at_from_s), per_unit_s * 1e12});
  }
  return curve.pieces.empty() ? Curve{} : curve;
}

inline Time to_time(nb::handle seconds) { return from_seconds(nb::cast<double>(seconds)); }

template <class Convert>
auto if_given(nb::handle given, const Convert& convert) {
  return given.is_none() ? std::nullopt : std::optional(convert(given));
}

inline Transport to_transport(nb::handle fields) {
  return {to_curve(fields["send"]),
          to_curve(fields["receive"]),
          if_given(fields["departure"], to_curve),
          if_given(fields["streaming"], to_curve),
          if_given(fields["request"], to_time),
          to_curve(fields["cold"]),
          nb::cast<Bytes>(fields["eager_limit"]),
          nb::cast<Bytes>(fields["acknowledged_above"]),
          static_cast<Needs>(nb::cast<int>(fields["needs"])),
          nb::cast<Bytes>(fields["send_buffer"]),
          to_time(fields["connection"])};
}

inline void make_costs(MpiCosts* self, const nb::dict& fields, const NamedRules& rules,
                       const collectives::Coding& coding) {
  const auto copying = [](nb::handle curve) {
    return Transport{.receive = to_curve(curve), .uses_network = false};
  };
  new (self) MpiCosts{to_transport(fields["usual"]),
                      if_given(fields["inside_node"], to_transport),
                      if_given(fields["copy"], copying),
                      to_curve(fields["reduce"]),
                      to_curve(fields["xor"]),
                      to_time(fields["collective"]),
                      to_time(fields["poll"]),
                      nb::cast<double>(fields["compute_scale"]),
                      nb::cast<double>(fields["gpu_scale"]),
                      to_rules(rules, coding)};
}

}  // namespace foretrace::bindings
