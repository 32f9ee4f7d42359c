// The records of persistent requests: messages, partitioned messages and collectives.
//
// A partitioned message is one message, which is sent when its last partition is ready. That is
// what MPICH does, and all that MPI promises.
#pragma once

#include <optional>

#include "tracer/pmpi/call.h"
#include "tracer/pmpi/requests.h"

namespace foretrace::pmpi::persistent {

using attributes::SendMode;

void prepare(Request request, const MPI_Request* variable, SendMode mode = SendMode::kStandard);
// `message` has the envelope and the size of the whole.
void prepare_partitioned(Call& call, Request message, int partitions, MPI_Comm comm,
                         const MPI_Request* variable);

// Before the real call, and after it.
void starting(Call& call, const MPI_Request* variables, int count);
void start(Call& call, const MPI_Request* variables, int count);

// The message, if these are its last partitions. To be asked before the real call, after which
// another thread may complete the request and start it again.
std::optional<Request> make_ready(const Call& call, MPI_Request handle, int partitions);
// MPI_Parrived has found a partition.
void arrived(Call& call, MPI_Request handle);

}  // namespace foretrace::pmpi::persistent
