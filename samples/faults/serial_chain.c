// Each rank works only once the rank before it is done. It takes three ranks to show.
#include "work.h"

int main(void) {
  int ranks = 0;
  const int rank = begin(&ranks);
  double value = rank;
  for (int step = 0; step < kSteps; ++step) {
    if (rank > 0) MPI_Recv(&value, 1, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    value = work(value, 500000);
    if (rank + 1 < ranks) MPI_Send(&value, 1, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);  // fault
    MPI_Bcast(&value, 1, MPI_DOUBLE, ranks - 1, MPI_COMM_WORLD);
  }
  return end(value);
}
