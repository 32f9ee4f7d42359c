// The last rank has three times the work of the others, in the second of two phases.
#include "work.h"

int main(void) {
  int ranks = 0;
  const int rank = begin(&ranks);
  double value = rank;
  for (int step = 0; step < kSteps; ++step) {
    value = work(value, 500000);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    value = work(value, rank == ranks - 1 ? 1500000 : 500000);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);  // fault
  }
  return end(value);
}
