// Isendrecv, large counts and what MPI 4.1 adds, on two ranks. A message's tag is its size.
// Needs MPI 4.
#include <stddef.h>

#include "conformance.h"

static char out[64], in[64];

static void isendrecv(MPI_Comm world, int other) {
  MPI_Datatype t = MPI_BYTE;
  MPI_Request request;
  MPI_Isendrecv(out, 1, t, other, 1, in, 1, t, other, 1, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (other == 1) {
    MPI_Isendrecv_replace(out, 2, t, other, 2, other, 2, world, &request);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  } else {
    MPI_Sendrecv(out, 2, t, other, 2, in, 2, t, other, 2, world, MPI_STATUS_IGNORE);
  }
  // A shift along a line.
  const int to = other == 1 ? 1 : MPI_PROC_NULL;
  const int from = other == 0 ? MPI_ANY_SOURCE : MPI_PROC_NULL;
  MPI_Isendrecv(out, 3, t, to, 3, in, 64, t, from, MPI_ANY_TAG, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
#ifdef OPEN_MPI
  MPI_Isendrecv(out, 4, t, other, 4, in, 64, t, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &request);
#else
  MPI_Isendrecv_c(out, 4, t, other, 4, in, 4, t, other, 4, world, &request);
#endif
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
static void newer(MPI_Comm world, int other) {
  MPI_Request requests[3];
  MPI_Request flush;
  void* buffer = 0;
  int index = 0;
  MPI_Comm_attach_buffer(world, MPI_BUFFER_AUTOMATIC, 0);
  for (int nth = 0; nth < 3; ++nth) {
    MPI_Irecv(&in[16 * (size_t)nth], 16, MPI_BYTE, other, 5 + nth, world, &requests[nth]);
    MPI_Bsend(out, 5 + nth, MPI_BYTE, other, 5 + nth, world);
  }
  MPI_Comm_flush_buffer(world);
  MPI_Comm_iflush_buffer(world, &flush);
  MPI_Wait(&flush, MPI_STATUS_IGNORE);
  MPI_Comm_detach_buffer(world, (void*)&buffer, &index);
  MPI_Status status;
  for (int done = 0; !done;) MPI_Request_get_status_any(1, &requests[0], &index, &done, &status);
  for (int done = 0; !done;) MPI_Request_get_status_some(1, &requests[1], &done, &index, &status);
  for (int done = 0; !done;)
    MPI_Request_get_status_all(1, &requests[2], &done, MPI_STATUSES_IGNORE);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}
#else
#define newer(world, other)
#endif

int main(void) {
  const int other = 1 - start();
  isendrecv(MPI_COMM_WORLD, other);
  newer(MPI_COMM_WORLD, other);
#ifdef MPICH
  const MPI_Count sent[] = {other == 0 ? 20 : 0, other == 1 ? 30 : 0};
  const MPI_Count received[] = {other == 0 ? 30 : 0, other == 1 ? 20 : 0};
  const MPI_Aint places[] = {0, 0};
  MPI_Request request;
  MPI_Alltoallv_init_c(out, sent, places, MPI_BYTE, in, received, places, MPI_BYTE, MPI_COMM_WORLD,
                       MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
#endif
  // MPICH 4.0 crashes on this.
#if MPI_VERSION > 4 || defined(OPEN_MPI)
  MPI_Request idle;
  MPI_Isendrecv_replace(out, 9, MPI_BYTE, MPI_PROC_NULL, 9, MPI_PROC_NULL, 9, MPI_COMM_WORLD,
                        &idle);
  MPI_Wait(&idle, MPI_STATUS_IGNORE);
#endif
  return MPI_Finalize();
}
