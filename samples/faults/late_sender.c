// Each even rank does its own work before it sends what its partner needs to start.
#include "work.h"

int main(void) {
  int ranks = 0;
  const int rank = begin(&ranks);
  double value = rank;
  for (int step = 0; step < kSteps; ++step) {
    double input = value;
    if (rank % 2 == 1) {
      MPI_Recv(&input, 1, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    value = work(input, 1000000);
    if (rank % 2 == 0 && rank + 1 < ranks) {
      MPI_Send(&input, 1, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);  // fault
    }
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  return end(value);
}
