// What the stored recordings are of. Only sum.c is instrumented.
#include <mpi.h>

enum { kCount = 512, kBytes = 1000 };
double sum(const volatile double* values, int count);

int main(void) {
  static _Alignas(4096) double values[kCount];
  int rank = 0;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double total = sum(values, kCount) + sum(values, kCount);
  if (rank == 0) MPI_Send(values, kBytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(values, kBytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}
