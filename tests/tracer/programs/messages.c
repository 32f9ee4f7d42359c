// Every way to send and to complete a message, from rank 0 to rank 1. A message's tag is its size.
#include "conformance.h"

static char out[64], in[8][64], attached[4096];

static void sender(MPI_Comm world) {
  MPI_Request requests[3];
  MPI_Datatype gapped;
  void* buffer = 0;
  int size = 0;
  MPI_Buffer_attach(attached, sizeof attached);
  MPI_Send(out, 1, MPI_BYTE, 1, 1, world);
  MPI_Ssend(out, 2, MPI_BYTE, 1, 2, world);
  MPI_Bsend(out, 3, MPI_BYTE, 1, 3, world);
  MPI_Send(out, 9, MPI_BYTE, MPI_PROC_NULL, 9, world);

  MPI_Barrier(world);
  MPI_Isend(out, 4, MPI_BYTE, 1, 4, world, &requests[0]);
  MPI_Irsend(out, 5, MPI_BYTE, 1, 5, world, &requests[1]);
  MPI_Isend(out, 9, MPI_BYTE, MPI_PROC_NULL, 9, world, &requests[2]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);

  MPI_Ssend_init(out, 6, MPI_BYTE, 1, 6, world, &requests[0]);
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  }
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Request_free(&requests[0]);

  MPI_Barrier(world);
  MPI_Rsend(out, 7, MPI_BYTE, 1, 7, world);
  MPI_Issend(out, 8, MPI_BYTE, 1, 8, world, &requests[0]);
  MPI_Request_free(&requests[0]);
  MPI_Send_init(out, 11, MPI_BYTE, 1, 11, world, &requests[0]);
  MPI_Bsend_init(out, 12, MPI_BYTE, 1, 12, world, &requests[1]);
  MPI_Rsend_init(out, 13, MPI_BYTE, 1, 13, world, &requests[2]);
  MPI_Startall(3, requests);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  MPI_Type_vector(7, 2, 4, MPI_BYTE, &gapped);
  MPI_Type_commit(&gapped);
  MPI_Ibsend(out, 1, gapped, 1, 14, world, &requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Type_free(&gapped);
  MPI_Buffer_detach((void*)&buffer, &size);
}

static void receiver(MPI_Comm world) {
  MPI_Request requests[4];
  MPI_Status status;
  MPI_Message message;
  int index = 0;
  int done = 0;
  MPI_Recv(in[0], 64, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, world, MPI_STATUS_IGNORE);
  MPI_Probe(0, 2, world, &status);
  MPI_Recv(in[0], 64, MPI_BYTE, 0, 2, world, &status);
  check(status.MPI_TAG == 2);
  MPI_Mprobe(0, 3, world, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in[0], 64, MPI_BYTE, &message, MPI_STATUS_IGNORE);

  MPI_Irecv(in[0], 64, MPI_BYTE, 0, 4, world, &requests[0]);
  MPI_Irecv(in[1], 64, MPI_BYTE, MPI_ANY_SOURCE, 5, world, &requests[1]);
  MPI_Testany(2, requests, &index, &done, MPI_STATUS_IGNORE);
  check(!done);
  MPI_Barrier(world);
  MPI_Waitany(1, requests, &index, MPI_STATUS_IGNORE);
  MPI_Waitsome(2, requests, &done, &index, MPI_STATUSES_IGNORE);
  check(done == 1 && index == 1);

  MPI_Recv_init(in[0], 64, MPI_BYTE, 0, 6, world, &requests[0]);
  for (int round = 0; round < 2; ++round) {
    MPI_Startall(1, requests);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&requests[0]);

  MPI_Irecv(in[0], 64, MPI_BYTE, 0, 99, world, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Irecv(in[0], 64, MPI_BYTE, 0, 7, world, &requests[0]);
  MPI_Irecv(in[1], 64, MPI_BYTE, 0, 11, world, &requests[1]);
  MPI_Irecv(in[2], 64, MPI_BYTE, 0, 12, world, &requests[2]);
  MPI_Irecv(in[3], 64, MPI_BYTE, 0, 13, world, &requests[3]);
  MPI_Barrier(world);
  for (done = 0; !done;) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  for (done = 0; !done;) MPI_Iprobe(0, 8, world, &done, MPI_STATUS_IGNORE);
  MPI_Recv(in[0], 64, MPI_BYTE, 0, 8, world, MPI_STATUS_IGNORE);
  for (done = 0; !done;) MPI_Testsome(1, &requests[1], &done, &index, MPI_STATUSES_IGNORE);
  for (done = 0; !done;) MPI_Testall(2, &requests[2], &done, MPI_STATUSES_IGNORE);
  for (done = 0; !done;) MPI_Improbe(0, 14, world, &done, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(in[0], 64, MPI_BYTE, &message, &requests[0]);
  for (done = 0; !done;) MPI_Request_get_status(requests[0], &done, &status);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

int main(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  const int other = 1 - start();
  (other == 1 ? sender : receiver)(world);
  MPI_Sendrecv_replace(out, 10, MPI_BYTE, other, 10, other, 10, world, MPI_STATUS_IGNORE);
  MPI_Sendrecv(out, 15, MPI_BYTE, other, 15, in[0], 64, MPI_BYTE, other, 15, world,
               MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
