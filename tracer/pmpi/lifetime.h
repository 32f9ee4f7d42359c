// The calls that start, steer and end a recording. All others come from the table in calls.py.
#pragma once

namespace foretrace::pmpi {

// To be called before MPI_Pcontrol is passed on.
void obey_pcontrol(const void* return_address, int level);

}  // namespace foretrace::pmpi
