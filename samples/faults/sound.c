// Equal work, and a small exchange around a ring.
#include "work.h"

int main(void) {
  int ranks = 0;
  const int rank = begin(&ranks);
  double value = rank;
  for (int step = 0; step < kSteps; ++step) {
    value = work(value, 1000000);
    MPI_Sendrecv_replace(&value, 1, MPI_DOUBLE, (rank + 1) % ranks, 0, (rank + ranks - 1) % ranks,
                         0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  return end(value);
}
