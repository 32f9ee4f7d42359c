// mpi.h for a library that is not linked with MPI. Each of the recorder's files begins with this.
//
// Every process of the command loads the recorder. If that brought an MPI along, it would take the
// place of the one that a Python module loads later, and set its hooks in shells and launchers. So
// all of MPI is found on first use: the functions by generate.py's stubs, and the objects here.
// Predefined handles such as MPI_COMM_NULL must therefore not initialise a global variable.
#pragma once

#include <mpi.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "tracer/pmpi/mpi_library.h"

#ifdef OMPI_PREDEFINED_GLOBAL
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global)                         \
  static_cast<type>([] {                                             \
    static constinit foretrace::pmpi::MpiSymbol predefined{#global}; \
    return predefined.address();                                     \
  }())
#endif
