// Threads that make all kinds of MPI objects and run traced code at once, on two ranks.
#include <pthread.h>

#include "conformance.h"

enum { kThreads = 4, kRounds = 200, kLoads = 2000 };

static __attribute__((noinline)) int sum(const volatile int* values) {
  int total = 0;
  for (int nth = 0; nth < kLoads; ++nth) total += values[nth];
  return total;
}

static void* work(void* parent) {
  int rank = 0;
  int values[kLoads] = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int round = 0; round < kRounds; round += 20) {
    MPI_Comm own;
    MPI_Win window;
    int exposed = 0;
    MPI_Comm_dup(*(MPI_Comm*)parent, &own);
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, own, &window);
    MPI_Win_fence(0, window);
    MPI_Put(values, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    for (int nth = 0; nth < 20; ++nth) {
      MPI_Request requests[2];
      MPI_Status statuses[2];
      int out = sum(values);
      int in = 0;
      MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 0, own, &requests[0]);
      MPI_Isend(&out, 1, MPI_INT, 1 - rank, 0, own, &requests[1]);
      MPI_Waitall(2, requests, statuses);
    }
    MPI_Barrier(own);
    MPI_Win_free(&window);
    MPI_Comm_free(&own);
  }
  return 0;
}

int main(void) {
  int provided = 0;
  MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &provided);
  check(provided == MPI_THREAD_MULTIPLE);
  MPI_Comm parents[kThreads];
  pthread_t threads[kThreads];
  for (int nth = 0; nth < kThreads; ++nth) MPI_Comm_dup(MPI_COMM_WORLD, &parents[nth]);
  for (int nth = 0; nth < kThreads; ++nth)
    pthread_create(&threads[nth], 0, work, (void*)&parents[nth]);
  for (int nth = 0; nth < kThreads; ++nth) pthread_join(threads[nth], 0);
  return MPI_Finalize();
}
