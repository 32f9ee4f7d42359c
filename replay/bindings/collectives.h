// Takes the rules for choosing collective algorithms from Python.
#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "replay/bindings/bindings.h"
#include "replay/mpi/collectives/planner.h"

namespace foretrace::bindings {

// From an operation, its ranks and its form to (bytes below which, algorithm) in rising order.
using NamedRules = std::function<std::vector<std::pair<double, std::string>>(std::string, uint32_t,
                                                                             collectives::Form)>;

collectives::Rules to_rules(const NamedRules& named, const collectives::Coding& coding);

}  // namespace foretrace::bindings
