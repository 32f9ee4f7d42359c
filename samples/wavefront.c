// Sweeps a cube from one corner and back, as transport codes do: a cell needs its three upwind
// neighbours. Each rank owns a slab, and passes its last face on after each block of planes, so the
// ranks work as a pipeline. The answer does not depend on the number of ranks.
// Usage: wavefront [CELLS_PER_SIDE [SWEEPS [PLANES_PER_BLOCK]]]
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  long side, width, block;
  double* flux;    // of each cell
  double* face;    // across the slab: for each row of a block
  double* beside;  // from the row before
  double* behind;  // from the plane before
} Slab;

// `way` is 1 or -1.
static long along(long step, long cells, int way) { return way > 0 ? step : cells - 1 - step; }

static void sweep_plane(const Slab* slab, long plane, int way, double* face) {
  memset(slab->beside, 0, (size_t)slab->width * sizeof *slab->beside);
  for (long y = 0; y < slab->side; ++y) {
    double* flux = slab->flux + (plane * slab->side + along(y, slab->side, way)) * slab->width;
    double* behind = slab->behind + y * slab->width;
    double passed = face[y];
    for (long x = 0; x < slab->width; ++x) {
      double* cell = flux + along(x, slab->width, way);
      passed = (1 + 0.5 * *cell + slab->beside[x] + behind[x] + passed) * 0.25;
      *cell = slab->beside[x] = behind[x] = passed;
    }
    face[y] = passed;
  }
}

static void sweep(const Slab* slab, int way, int upwind, int downwind) {
  const int count = (int)(slab->block * slab->side);
  memset(slab->behind, 0, (size_t)(slab->side * slab->width) * sizeof *slab->behind);
  for (long first = 0; first < slab->side; first += slab->block) {
    memset(slab->face, 0, (size_t)count * sizeof *slab->face);
    MPI_Recv(slab->face, count, MPI_DOUBLE, upwind, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (long z = 0; z < slab->block; ++z) {
      sweep_plane(slab, along(first + z, slab->side, way), way, slab->face + z * slab->side);
    }
    MPI_Send(slab->face, count, MPI_DOUBLE, downwind, 0, MPI_COMM_WORLD);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long side = argc > 1 ? strtol(argv[1], NULL, 10) : 64;
  const long sweeps = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
  const long block = argc > 3 ? strtol(argv[3], NULL, 10) : 4;
  if (side < ranks || side > 2000 || block < 1 || side % block != 0) {
    if (rank == 0) fprintf(stderr, "usage: wavefront [CELLS_PER_SIDE [SWEEPS [A_DIVISOR]]]\n");
    MPI_Finalize();
    return 2;
  }

  const long width = side * (rank + 1) / ranks - side * rank / ranks;
  const long cells = side * side * width;
  double* all = calloc((size_t)(cells + block * side + width + side * width), sizeof *all);
  if (all == NULL) return MPI_Abort(MPI_COMM_WORLD, 1);
  double* beside = all + cells + block * side;
  const Slab slab = {side, width, block, all, all + cells, beside, beside + width};
  const int before = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int after = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  for (long done = 0; done < sweeps; ++done) {
    done % 2 == 0 ? sweep(&slab, 1, before, after) : sweep(&slab, -1, after, before);
  }

  double own = 0;
  double total = 0;
  for (long at = 0; at < cells; ++at) own += slab.flux[at];
  MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("wavefront: flux %.6e\n", total);
  free(all);
  MPI_Finalize();
  return 0;
}
