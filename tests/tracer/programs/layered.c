// For three ranks. In doubles, 2^53 + 1 is 2^53, so only layer.c makes the sum 1.
#include <stdio.h>

#include "conformance.h"

int main(void) {
  const int rank = start();
  const double terms[] = {0x1p53, 1, -0x1p53};
  double sum = 0;
  MPI_Pcontrol(0);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Pcontrol(1, "solve", 0.5);
  MPI_Allreduce(&terms[rank], &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("sum %g\n", sum);
  return MPI_Finalize();
}
