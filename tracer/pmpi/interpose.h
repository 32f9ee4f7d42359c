// Reaches the functions that our own definitions hide.
//
// The recorder defines each PMPI_ name as well as its MPI_ name, because Open MPI's Fortran
// bindings and MPICH's mpi_f08 call only the former. So every language meets the same wrappers, and
// MPI itself converts Fortran's handles and constants.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <tuple>

namespace foretrace::pmpi {

template <class... Parameters>
std::tuple<Parameters...> parameters_of(int (*)(Parameters...));

// A wrapper's parameter types come from mpi.h, so the table of calls needs only their names.
template <auto Function, size_t Index>
using Parameter = std::tuple_element_t<Index, decltype(parameters_of(Function))>;

// A library that was loaded privately, as Python loads its modules, is found through its caller.
[[gnu::noinline]] inline void* hidden_symbol(const char* name, const void* caller) {
  void* symbol = dlsym(RTLD_NEXT, name);
  Dl_info object{};
  if (symbol == nullptr && dladdr(caller, &object) != 0) {
    if (void* library = dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) {
      symbol = dlsym(library, name);
    }
  }
  if (symbol == nullptr) {
    static_cast<void>(std::fprintf(stderr, "foretrace: the program's MPI has no %s\n", name));
    std::abort();
  }
  return symbol;
}

template <class Function>
Function* hidden(const char* name, const void* caller = nullptr) {
  return reinterpret_cast<Function*>(hidden_symbol(name, caller));
}

}  // namespace foretrace::pmpi
