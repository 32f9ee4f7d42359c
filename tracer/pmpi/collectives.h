// The records of collectives, and of making and freeing communicators.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tracer/pmpi/call.h"
#include "tracer/pmpi/requests.h"
#include "tracer/pmpi/sizes.h"

namespace foretrace::pmpi::collectives {

struct Collective {
  OTF2_CollectiveOp operation;
  std::optional<int> root = {};
  Usage usage = {};
};

attributes::Reduction reduction_by(MPI_Op op);

// `variable` is null for a blocking collective.
void write(Call& call, const Collective& what, const Communicator& on, Sizes sizes,
           std::span<const Run> runs, const MPI_Request* variable);
// True if that was all there is to do for this call.
bool leave_out(Call& call, const Communicator& on, const MPI_Request* variable);

// `rule` gives the sizes from SizeRules.
template <class Rule>
void perform(Call& call, const Collective& what, MPI_Comm comm, const MPI_Request* variable,
             const Rule& rule) {
  const Communicator& on = communicator(comm);
  if (leave_out(call, on, variable)) return;
  std::vector<Run> runs;
  const Sizes sizes = what.root == MPI_PROC_NULL ? Sizes{} : rule(SizeRules(on, runs));
  write(call, what, on, sizes, runs, variable);
}

void keep(Call& call, const Collective& what, MPI_Comm comm, Sizes sizes, std::vector<Run> runs,
          const MPI_Request* variable);

// A persistent collective has the records of a non-blocking one each time that it is started.
template <class Rule>
void prepare(Call& call, const Collective& what, MPI_Comm comm, const MPI_Request* variable,
             const Rule& rule) {
  std::vector<Run> runs;
  const Sizes sizes =
      what.root == MPI_PROC_NULL ? Sizes{} : rule(SizeRules(communicator(comm), runs));
  keep(call, what, comm, sizes, std::move(runs), variable);
}
void restart(Call& call, const Request& request, MPI_Request handle);
void completed(Call& call, const Request& request);

// `made` came from a collective on `over`, or among its own members if `over` is null.
void created(Call& call, MPI_Comm made, MPI_Comm over);
void duplicating(Call& call, MPI_Comm made, MPI_Comm over, const MPI_Request* request);
void freeing(Call& call, const MPI_Comm* comm);

}  // namespace foretrace::pmpi::collectives
