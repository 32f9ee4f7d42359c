// The records of MPI-IO. They are written even while recording is off.
#pragma once

#include <optional>

#include "tracer/pmpi/call.h"

namespace foretrace::pmpi::files {

struct Transfer {
  OTF2_IoOperationMode mode;
  uint64_t bytes;
  bool is_collective;
};

void opened(Call& call, MPI_File handle, MPI_Comm comm, const char* name, int access);
// The file's id. To be asked before the real call, after which another thread may be given the same
// handle.
std::optional<uint32_t> closing(MPI_File handle);
void closed(Call& call, std::optional<uint32_t> id);
// `request` is null for a blocking transfer.
void transfer(Call& call, MPI_File handle, Transfer transfer, const MPI_Request* request);
void begin_split(Call& call, MPI_File handle, Transfer transfer);
void end_split(Call& call, MPI_File handle);

}  // namespace foretrace::pmpi::files
