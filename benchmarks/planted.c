// A Jacobi solver on strips of a grid, in which an imbalance or further work can be planted.
// Usage: planted IMBALANCE [STEPS]. The last rank has IMBALANCE per cent more rows than the others.
// With -DMORE_WORK=N, the loop in `react` does N per cent more.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef MORE_WORK
#define MORE_WORK 0
#endif

enum { kColumns = 500, kRows = 200 };

static void exchange(double* grid, long rows, int rank, int ranks) {
  const int up = (rank + ranks - 1) % ranks;
  const int down = (rank + 1) % ranks;
  MPI_Sendrecv(grid + kColumns, kColumns, MPI_DOUBLE, up, 0, grid + (rows + 1) * kColumns, kColumns,
               MPI_DOUBLE, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(grid + rows * kColumns, kColumns, MPI_DOUBLE, down, 1, grid, kColumns, MPI_DOUBLE,
               up, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

__attribute__((noinline)) static void relax(const double* from, double* to, long cells) {
  for (long at = kColumns; at < kColumns + cells; ++at)
    to[at] = 0.25 * (from[at - 1] + from[at + 1] + from[at - kColumns] + from[at + kColumns]);
}

__attribute__((noinline)) static void react(const double* from, double* to, long cells) {
  for (long at = 0; at < cells; ++at) to[at] = from[at] + 0.01 / (1 + from[at] * from[at]);
}

__attribute__((noinline)) static double norm(const double* grid, long cells) {
  double sum = 0;
  for (long at = kColumns; at < kColumns + cells; ++at) sum += grid[at] * grid[at];
  return sum;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long rows = kRows + (rank == ranks - 1 ? kRows * strtol(argv[1], NULL, 10) / 100 : 0);
  const long cells = rows * kColumns;
  double* grid = calloc(2 * cells, sizeof *grid);
  double* next = calloc(2 * cells, sizeof *next);
  double sum = 0;
  for (long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 400; steps > 0; --steps) {
    exchange(grid, rows, rank, ranks);
    relax(grid, next, cells);
    react(next + kColumns, grid + kColumns, cells + cells * MORE_WORK / 100);
    sum = norm(grid, cells);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%g\n", sum);
  free(grid);
  free(next);
  return MPI_Finalize();
}
