// Solves Poisson's equation on a square by conjugate gradients. Each rank owns a band of rows. An
// iteration swaps a row with each neighbour, and joins two reductions of one number.
// Usage: cg [POINTS_PER_SIDE [ITERATIONS]]
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// The solver starts afresh so often, which keeps a long run clear of denormal numbers.
enum { kIterationsPerSolve = 200 };

typedef struct {
  int above, below;
  long pitch;       // a row, and a zero that ends it
  long first, end;  // of the rank's own cells
  double *x, *r, *p, *q;
} Band;

static double sum_over_ranks(double own) {
  double sum = 0;
  MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

static void swap_rows(const Band* band) {
  const int count = (int)band->pitch;
  double* top = band->p + band->first;
  double* past = band->p + band->end;
  MPI_Sendrecv(top, count, MPI_DOUBLE, band->above, 0, past, count, MPI_DOUBLE, band->below, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(past - count, count, MPI_DOUBLE, band->below, 1, top - count, count, MPI_DOUBLE,
               band->above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// q = A p. Returns p . q.
static double multiply(const Band* band) {
  const double* p = band->p;
  double dot = 0;
  for (long row = band->first; row < band->end; row += band->pitch) {
    for (long at = row; at < row + band->pitch - 1; ++at) {
      band->q[at] = 4 * p[at] - p[at - 1] - p[at + 1] - p[at - band->pitch] - p[at + band->pitch];
      dot += p[at] * band->q[at];
    }
  }
  return sum_over_ranks(dot);
}

// Returns the square of the residual.
static double solve(const Band* band, long iterations) {
  double own = 0;
  for (long at = band->first; at < band->end; ++at) {
    band->x[at] = 0;
    band->p[at] = band->r[at] = (at - band->first + 1) % band->pitch == 0 ? 0 : 1;
    own += band->r[at];
  }
  double squared = sum_over_ranks(own);
  for (long iteration = 0; iteration < iterations && squared > 0; ++iteration) {
    swap_rows(band);
    const double step = squared / multiply(band);
    own = 0;
    for (long at = band->first; at < band->end; ++at) {
      band->x[at] += step * band->p[at];
      band->r[at] -= step * band->q[at];
      own += band->r[at] * band->r[at];
    }
    const double next = sum_over_ranks(own);
    const double kept = next / squared;
    for (long at = band->first; at < band->end; ++at)
      band->p[at] = band->r[at] + kept * band->p[at];
    squared = next;
  }
  return squared;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long points = argc > 1 ? strtol(argv[1], NULL, 10) : 200;
  const long iterations = argc > 2 ? strtol(argv[2], NULL, 10) : 4000;
  if (points < ranks || points > 100000) {
    if (rank == 0) fprintf(stderr, "usage: cg [POINTS_PER_SIDE [ITERATIONS]]\n");
    MPI_Finalize();
    return 2;
  }

  const long rows = points * (rank + 1) / ranks - points * rank / ranks;
  const long pitch = points + 1;
  const long cells = (rows + 2) * pitch;
  double* all = calloc((size_t)cells, 4 * sizeof *all);
  if (all == NULL) return MPI_Abort(MPI_COMM_WORLD, 1);
  const Band band = {.above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                     .below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL,
                     .pitch = pitch,
                     .first = pitch,
                     .end = cells - pitch,
                     .x = all,
                     .r = all + cells,
                     .p = all + 2 * cells,
                     .q = all + 3 * cells};

  double squared = 0;
  for (long left = iterations; left > 0; left -= kIterationsPerSolve) {
    squared = solve(&band, left < kIterationsPerSolve ? left : kIterationsPerSolve);
  }
  if (rank == 0) printf("cg: residual %.4e\n", sqrt(squared));
  free(all);
  MPI_Finalize();
  return 0;
}
