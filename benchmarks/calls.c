// Times MPI calls in which one rank talks to itself, so that nothing but their cost is measured.
// Usage: calls PATTERN ROUNDS. Prints nanoseconds a call, and the peak memory in KiB.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static double out, in;

static int blocking(void) {
  MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  MPI_Recv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return 2;
}

static int non_blocking(void) {
  MPI_Request requests[2];
  MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  return 3;
}

static int collective(void) {
  MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return 1;
}

// The recorder checks eight callers of each call, and this path has as many.
// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static int nested(int depth) {
  volatile int calls = depth > 0 ? nested(depth - 1) : collective();
  return calls;
}

static int deep(void) { return nested(8); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int (*round)(void) = collective;
  if (strcmp(argv[1], "blocking") == 0) round = blocking;
  if (strcmp(argv[1], "non-blocking") == 0) round = non_blocking;
  if (strcmp(argv[1], "deep") == 0) round = deep;
  double calls = 0;
  const double start = MPI_Wtime();
  for (long left = strtol(argv[2], NULL, 10); left > 0; --left) calls += round();
  const double seconds = MPI_Wtime() - start;
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("result %f %ld\n", seconds * 1e9 / calls, usage.ru_maxrss);
  return MPI_Finalize();
}
