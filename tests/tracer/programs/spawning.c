// Starts a copy of itself, and talks to it.
#include "conformance.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm other;
  MPI_Request request;
  int value = 0;
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                   MPI_ERRCODES_IGNORE);
  }
  MPI_Irecv(&value, 1, MPI_INT, 0, 0, other, &request);
  MPI_Send(&argc, 1, MPI_INT, 0, 0, other);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_disconnect(&other);
  return MPI_Finalize();
}
