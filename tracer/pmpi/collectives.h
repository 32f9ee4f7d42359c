// The records of collectives, and of making and freeing communicators.
#pragma once

#include <optional>

#include "tracer/pmpi/sizes.h"

namespace foretrace::pmpi::collectives {

// `request` is null for a blocking collective.
void write(Call& call, OTF2_CollectiveOp operation, const Communicator& on, std::optional<int> root,
           Sizes sizes, const MPI_Request* request);
// True if that was all there is to do for this call.
bool leave_out(Call& call, const Communicator& on, const MPI_Request* request);

// `rule` gives the sizes from SizeRules.
template <class Rule>
void perform(Call& call, OTF2_CollectiveOp operation, MPI_Comm comm, std::optional<int> root,
             const MPI_Request* request, const Rule& rule) {
  const Communicator& on = communicator(comm);
  if (leave_out(call, on, request)) return;
  const Sizes sizes = root == MPI_PROC_NULL ? Sizes{} : rule(SizeRules(call, on));
  write(call, operation, on, root, sizes, request);
}

// `made` came from a collective on `over`, or among its own members if `over` is null.
void created(Call& call, MPI_Comm made, MPI_Comm over);
void duplicating(Call& call, MPI_Comm made, MPI_Comm over, const MPI_Request* request);
void freeing(Call& call, const MPI_Comm* comm);

}  // namespace foretrace::pmpi::collectives
