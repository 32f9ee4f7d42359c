// Takes a wrapper's parameter types from mpi.h, so that the table of calls needs only their names.
#pragma once

#include <cstddef>
#include <tuple>

namespace foretrace::pmpi {

template <class... Parameters>
std::tuple<Parameters...> parameters_of(int (*)(Parameters...));

template <auto Function, size_t Index>
using Parameter = std::tuple_element_t<Index, decltype(parameters_of(Function))>;

}  // namespace foretrace::pmpi
