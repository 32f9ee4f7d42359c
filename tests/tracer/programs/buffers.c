// Bsends through two buffers, on two ranks. Rank 1 takes some only once a flush that does not cover
// them is over. Needs MPI 4.1.
#include "conformance.h"

#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
enum { kBytes = 1 << 17 };
static char data[kBytes];

static void send_all(MPI_Comm world, MPI_Comm own) {
  MPI_Request flush;
  void* buffer = 0;
  int size = 0;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  MPI_Comm_attach_buffer(own, MPI_BUFFER_AUTOMATIC, 0);
  MPI_Bsend(data, kBytes, MPI_BYTE, 1, 1, own);
  MPI_Bsend(data, kBytes, MPI_BYTE, 1, 2, world);
  MPI_Buffer_iflush(&flush);
  MPI_Wait(&flush, MPI_STATUS_IGNORE);
  MPI_Send(0, 0, MPI_BYTE, 1, 0, world);
  MPI_Comm_iflush_buffer(own, &flush);
  MPI_Bsend(data, kBytes, MPI_BYTE, 1, 3, own);
  MPI_Wait(&flush, MPI_STATUS_IGNORE);
  MPI_Send(0, 0, MPI_BYTE, 1, 0, world);
  MPI_Comm_detach_buffer(own, (void*)&buffer, &size);
  MPI_Buffer_detach((void*)&buffer, &size);
}

static void receive_all(MPI_Comm world, MPI_Comm own) {
  MPI_Recv(data, kBytes, MPI_BYTE, 0, 2, world, MPI_STATUS_IGNORE);
  for (int tag = 1; tag <= 3; tag += 2) {
    MPI_Recv(0, 0, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE);
    MPI_Recv(data, kBytes, MPI_BYTE, 0, tag, own, MPI_STATUS_IGNORE);
  }
}

int main(void) {
  const int rank = start();
  MPI_Comm own;
  MPI_Comm_dup(MPI_COMM_WORLD, &own);
  (rank == 0 ? send_all : receive_all)(MPI_COMM_WORLD, own);
  return MPI_Finalize();
}
#endif
