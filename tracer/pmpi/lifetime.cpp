// The calls that start and end a recording. All others come from the table in calls.py.
#include <mpi.h>

#include "tracer/pmpi/call.h"

namespace {

using foretrace::pmpi::Call;
using foretrace::pmpi::Region;
using foretrace::runtime::Process;

template <class RealCall>
int initialise(Region& region, const void* return_address, const RealCall& real_call) {
  Process::start();
  const Call call(region, return_address);
  const int result = real_call();
  if (result == MPI_SUCCESS) Call::initialised();
  return result;
}

}  // namespace

extern "C" int MPI_Init(int* argc, char*** argv) {
  static Region region{"MPI_Init", OTF2_REGION_ROLE_FUNCTION};
  return initialise(region, __builtin_return_address(0), [&] { return PMPI_Init(argc, argv); });
}

extern "C" int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  static Region region{"MPI_Init_thread", OTF2_REGION_ROLE_FUNCTION};
  return initialise(region, __builtin_return_address(0),
                    [&] { return PMPI_Init_thread(argc, argv, required, provided); });
}

extern "C" int MPI_Finalize() {
  static Region region{"MPI_Finalize", OTF2_REGION_ROLE_FUNCTION};
  int result = MPI_SUCCESS;
  {
    const Call call(region, __builtin_return_address(0));
    result = PMPI_Finalize();
  }
  Call::finalised();
  return result;
}

extern "C" int MPI_Abort(MPI_Comm comm, int errorcode) {
  if (Process* process = Process::started()) process->finish();
  return PMPI_Abort(comm, errorcode);
}
