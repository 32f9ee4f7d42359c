// Solves Laplace's equation on a square by Jacobi's method, with the top edge held at 1.
// Each rank owns a tile, swaps halos with four neighbours each step, and joins a reduction of the
// residual every tenth. The answer does not depend on the number of ranks.
// Usage: stencil [POINTS_PER_SIDE [STEPS]]
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSides = 4, kStepsPerCheck = 10 };

typedef struct {
  MPI_Comm grid;
  MPI_Datatype column;
  int neighbours[kSides];  // up, down, left, right
  long rows, columns;      // without the halo
  long pitch;
} Tile;

static long share(long points, int parts, int part) {
  return points * (part + 1) / parts - points * part / parts;
}

static Tile make_tile(long points, int ranks) {
  Tile tile;
  int shape[2] = {0, 0};
  int wraps[2] = {0, 0};
  int place[2];
  MPI_Dims_create(ranks, 2, shape);
  MPI_Cart_create(MPI_COMM_WORLD, 2, shape, wraps, 0, &tile.grid);
  MPI_Cart_get(tile.grid, 2, shape, wraps, place);
  MPI_Cart_shift(tile.grid, 0, 1, &tile.neighbours[0], &tile.neighbours[1]);
  MPI_Cart_shift(tile.grid, 1, 1, &tile.neighbours[2], &tile.neighbours[3]);
  tile.rows = share(points, shape[0], place[0]);
  tile.columns = share(points, shape[1], place[1]);
  tile.pitch = tile.columns + 2;
  MPI_Type_vector((int)tile.rows, 1, (int)tile.pitch, MPI_DOUBLE, &tile.column);
  MPI_Type_commit(&tile.column);
  return tile;
}

static void swap_halos(const Tile* tile, double* u) {
  const long first = tile->pitch + 1;
  const long edges[kSides] = {first, tile->rows * tile->pitch + 1, first,
                              tile->pitch + tile->columns};
  const long outwards[kSides] = {-tile->pitch, tile->pitch, -1, 1};
  MPI_Request requests[2 * kSides];
  for (int side = 0; side < kSides; ++side) {
    const int count = side < 2 ? (int)tile->columns : 1;
    MPI_Datatype type = side < 2 ? MPI_DOUBLE : tile->column;
    double* edge = u + edges[side];
    MPI_Irecv(edge + outwards[side], count, type, tile->neighbours[side], side ^ 1, tile->grid,
              &requests[side]);
    MPI_Isend(edge, count, type, tile->neighbours[side], side, tile->grid,
              &requests[kSides + side]);
  }
  MPI_Waitall(2 * kSides, requests, MPI_STATUSES_IGNORE);
}

static void relax(const Tile* tile, const double* restrict u, double* restrict next) {
  const long pitch = tile->pitch;
  for (long row = 1; row <= tile->rows; ++row) {
    for (long at = row * pitch + 1; at <= row * pitch + tile->columns; ++at) {
      next[at] = 0.25 * (u[at - pitch] + u[at + pitch] + u[at - 1] + u[at + 1]);
    }
  }
}

static double residual(const Tile* tile, const double* u, const double* next) {
  double sum = 0;
  for (long row = 1; row <= tile->rows; ++row) {
    for (long at = row * tile->pitch + 1; at <= row * tile->pitch + tile->columns; ++at) {
      sum += (next[at] - u[at]) * (next[at] - u[at]);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, tile->grid);
  return sqrt(sum);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long points = argc > 1 ? strtol(argv[1], NULL, 10) : 512;
  const long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 200;
  if (points < ranks || points > 100000) {
    if (rank == 0) fprintf(stderr, "usage: stencil [POINTS_PER_SIDE [STEPS]]\n");
    MPI_Finalize();
    return 2;
  }

  Tile tile = make_tile(points, ranks);
  const long cells = (tile.rows + 2) * tile.pitch;
  double* both = calloc((size_t)cells, 2 * sizeof *both);
  if (both == NULL) return MPI_Abort(MPI_COMM_WORLD, 1);
  double* u = both;
  double* next = both + cells;
  if (tile.neighbours[0] == MPI_PROC_NULL) {
    for (long at = 0; at < tile.pitch; ++at) u[at] = next[at] = 1;
  }

  double change = 0;
  for (long step = 1; step <= steps; ++step) {
    swap_halos(&tile, u);
    relax(&tile, u, next);
    if (step % kStepsPerCheck == 0) change = residual(&tile, u, next);
    double* old = u;
    u = next;
    next = old;
  }

  if (rank == 0) printf("stencil: residual %.6e after %ld steps\n", change, steps);
  free(both);
  MPI_Type_free(&tile.column);
  MPI_Comm_free(&tile.grid);
  MPI_Finalize();
  return 0;
}
