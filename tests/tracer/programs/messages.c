// Every way to send and to complete a message, from rank 0 to rank 1. A message's tag is its size.
#include <mpi.h>
#include <stdlib.h>

static char out[64], in[4][64], attached[4096];

static void check(int holds) {
  if (!holds) MPI_Abort(MPI_COMM_WORLD, 9);
}

static void sender(MPI_Comm world) {
  MPI_Request requests[3];
  MPI_Buffer_attach(attached, sizeof attached);
  MPI_Send(out, 1, MPI_CHAR, 1, 1, world);
  MPI_Ssend(out, 2, MPI_CHAR, 1, 2, world);
  MPI_Bsend(out, 3, MPI_CHAR, 1, 3, world);
  MPI_Send(out, 9, MPI_CHAR, MPI_PROC_NULL, 9, world);

  MPI_Barrier(world);
  MPI_Isend(out, 4, MPI_CHAR, 1, 4, world, &requests[0]);
  MPI_Isend(out, 9, MPI_CHAR, MPI_PROC_NULL, 9, world, &requests[1]);
  MPI_Isend(out, 5, MPI_CHAR, 1, 5, world, &requests[2]);
  MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);

  MPI_Ssend_init(out, 6, MPI_CHAR, 1, 6, world, &requests[0]);
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  }
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Request_free(&requests[0]);

  MPI_Send(out, 7, MPI_CHAR, 1, 7, world);
  MPI_Issend(out, 8, MPI_CHAR, 1, 8, world, &requests[0]);
  MPI_Request_free(&requests[0]);
}

static void receiver(MPI_Comm world) {
  MPI_Request requests[2];
  MPI_Status status;
  MPI_Message message;
  int index = 0;
  int done = 0;
  MPI_Recv(in[0], 64, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, world, MPI_STATUS_IGNORE);
  MPI_Probe(0, 2, world, &status);
  MPI_Recv(in[0], 64, MPI_CHAR, 0, 2, world, &status);
  check(status.MPI_TAG == 2);
  MPI_Mprobe(0, 3, world, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in[0], 64, MPI_CHAR, &message, MPI_STATUS_IGNORE);

  MPI_Irecv(in[0], 64, MPI_CHAR, 0, 4, world, &requests[0]);
  MPI_Irecv(in[1], 64, MPI_CHAR, MPI_ANY_SOURCE, 5, world, &requests[1]);
  MPI_Testany(2, requests, &index, &done, MPI_STATUS_IGNORE);
  check(!done);
  MPI_Barrier(world);
  MPI_Waitany(1, requests, &index, MPI_STATUS_IGNORE);
  MPI_Waitsome(2, requests, &done, &index, MPI_STATUSES_IGNORE);
  check(done == 1 && index == 1);

  MPI_Recv_init(in[0], 64, MPI_CHAR, 0, 6, world, &requests[0]);
  for (int round = 0; round < 2; ++round) {
    MPI_Startall(1, requests);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&requests[0]);

  MPI_Irecv(in[0], 64, MPI_CHAR, 0, 99, world, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Irecv(in[0], 64, MPI_CHAR, 0, 7, world, &requests[0]);
  for (done = 0; !done;) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  MPI_Recv(in[0], 64, MPI_CHAR, 0, 8, world, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  (rank == 0 ? sender : receiver)(MPI_COMM_WORLD);
  MPI_Sendrecv_replace(out, 10, MPI_CHAR, 1 - rank, 10, 1 - rank, 10, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
