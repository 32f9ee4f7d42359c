// OpenMP threads that each swap messages with their twin on the other of two ranks.
#include <omp.h>

#include "conformance.h"

int main(void) {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  check(provided == MPI_THREAD_MULTIPLE);
  MPI_Comm parents[3];
  for (int nth = 0; nth < 3; ++nth) MPI_Comm_dup(MPI_COMM_WORLD, &parents[nth]);
#pragma omp parallel num_threads(3)
  {
    const int thread = omp_get_thread_num();
    char out[8] = {0};
    char in[8];
    MPI_Comm own;
    MPI_Request requests[2];
    MPI_Comm_dup(parents[thread], &own);
    for (int round = 0; round < 50; ++round) {
      MPI_Irecv(in, 8, MPI_BYTE, 1 - rank, 0, own, &requests[0]);
      MPI_Isend(out, 1 + thread, MPI_BYTE, 1 - rank, 0, own, &requests[1]);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Barrier(own);
    MPI_Comm_free(&own);
  }
  return MPI_Finalize();
}
