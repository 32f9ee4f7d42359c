// The records of MPI-IO. They are written even while recording is off.
#pragma once

#include "tracer/pmpi/call.h"

namespace foretrace::pmpi::files {

struct Transfer {
  OTF2_IoOperationMode mode;
  uint64_t bytes;
  bool is_collective;
};

void opened(Call& call, MPI_File handle, MPI_Comm comm, const char* name, int access);
void closed(Call& call, MPI_File handle);
// `request` is null for a blocking transfer.
void transfer(Call& call, MPI_File handle, Transfer transfer, const MPI_Request* request);
void begin_split(Call& call, MPI_File handle, Transfer transfer);
void end_split(Call& call, MPI_File handle);

}  // namespace foretrace::pmpi::files
