// Persistent collectives and partitioned messages match in the order of their init calls, whenever
// they are started, and match nothing else. So each is recorded on a communicator of its own, with
// the members of `comm` and a name that all partners arrive at. These return its id.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "tracer/pmpi/requests.h"

namespace foretrace::pmpi::contexts {

uint32_t of_collective(MPI_Comm comm);
// Messages with different peers or tags are told apart by those, and can share a communicator.
uint32_t of_partitioned(MPI_Comm comm, const Request& message);

}  // namespace foretrace::pmpi::contexts
