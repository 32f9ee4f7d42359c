// Each rank swaps much data with the one that is half the ranks away. Where ranks fill the nodes in
// order, that one is on another node. It takes an even number of ranks.
#include "work.h"

enum { kCount = 1 << 17 };

static double sent[kCount], received[kCount];

int main(void) {
  int ranks = 0;
  const int rank = begin(&ranks);
  const int far = (rank + ranks / 2) % ranks;
  double value = rank;
  for (int step = 0; step < kSteps; ++step) {
    sent[0] = work(value, 100000);
    MPI_Request request;
    MPI_Irecv(received, kCount, MPI_DOUBLE, far, 0, MPI_COMM_WORLD, &request);
    MPI_Send(sent, kCount, MPI_DOUBLE, far, 0, MPI_COMM_WORLD);  // fault
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    value = received[0];
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  return end(value);
}
