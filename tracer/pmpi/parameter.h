// A wrapper's parameter types come from mpi.h, so the table of calls needs only their names.
#pragma once

#include <cstddef>
#include <tuple>

namespace foretrace::pmpi {

template <class... Parameters>
std::tuple<Parameters...> parameters_of(int (*)(Parameters...));

template <class Function, size_t Index>
using Parameter =
    std::tuple_element_t<Index, decltype(parameters_of(static_cast<Function*>(nullptr)))>;

}  // namespace foretrace::pmpi
