// The records of point-to-point calls.
#pragma once

#include "tracer/pmpi/call.h"
#include "tracer/pmpi/requests.h"

namespace foretrace::pmpi::messages {

// A send, or a receive of which only the communicator is known yet.
Request outgoing(MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm);
Request incoming(int peer, int tag, MPI_Comm comm);
// A receive with what its arguments say, for a request whose status will not say it.
Request expected(MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm);

void send(Call& call, const Request& message);
void receive(Call& call, const Request& message, const MPI_Status& status);
void post(Call& call, Request message, const MPI_Request* variable);
// Isendrecv. `in` is an expected() receive.
void post_both(Call& call, Request out, Request in, const MPI_Request* variable);
void write_start(Call& call, const Request& message);
void completed(Call& call, const Request& message, const MPI_Status& status);

void probed(Call& call, const Request& message, const MPI_Status& status);
// A matched probe's handle is all that its receive knows of the communicator.
void matched(MPI_Message handle, MPI_Comm comm);
Request take_matched(MPI_Message handle);

}  // namespace foretrace::pmpi::messages
