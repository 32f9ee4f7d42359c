// Three-dimensional stencils of the kinds that INSPECT measures.
// Usage: stencils star1|star2|star3|box|variable EDGE SWEEPS. Only the sweeps are recorded.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A sweep reads `in` and its weights `w`, and writes `out`. Each array is a cube of edge `n`.
#define SWEEP(name, radius, value)                                                             \
  __attribute__((noinline)) static void name(long n, const double* restrict in,                \
                                             double* restrict out, const double* restrict w) { \
    for (long z = (radius); z < n - (radius); ++z) {                                           \
      for (long y = (radius); y < n - (radius); ++y) {                                         \
        const long row = (z * n + y) * n;                                                      \
        for (long at = row + (radius); at < row + n - (radius); ++at) out[at] = (value);       \
      }                                                                                        \
    }                                                                                          \
  }
#define AT(z, y, x) in[at + ((z) * n + (y)) * n + (x)]
#define ARMS(d) \
  (AT(0, 0, -(d)) + AT(0, 0, d) + AT(0, -(d), 0) + AT(0, d, 0) + AT(-(d), 0, 0) + AT(d, 0, 0))
#define WEIGHED(z, y, x) (w[13 + 9 * (z) + 3 * (y) + (x)] * AT(z, y, x))
#define LINE(z, y) (WEIGHED(z, y, -1) + WEIGHED(z, y, 0) + WEIGHED(z, y, 1))
#define PLANE(z) (LINE(z, -1) + LINE(z, 0) + LINE(z, 1))
#define OWN(nth, z, y, x) (w[(nth) * n * n * n + at] * AT(z, y, x))

SWEEP(star1, 1, w[0] * (in[at] + ARMS(1)))
SWEEP(star2, 2, w[0] * (in[at] + ARMS(1) + ARMS(2)))
SWEEP(star3, 3, w[0] * (in[at] + ARMS(1) + ARMS(2) + ARMS(3)))
SWEEP(box, 1, PLANE(-1) + PLANE(0) + PLANE(1))
SWEEP(variable, 1,
      OWN(0, 0, 0, 0) + OWN(1, 0, 0, -1) + OWN(2, 0, 0, 1) + OWN(3, -1, 0, 0) + OWN(4, 1, 0, 0) +
          OWN(5, 0, -1, 0) + OWN(6, 0, 1, 0))

static const struct Stencil {
  const char* name;
  void (*sweep)(long, const double*, double*, const double*);
  long weight_cubes;
} kStencils[] = {{"star1", star1, 0},
                 {"star2", star2, 0},
                 {"star3", star3, 0},
                 {"box", box, 0},
                 {"variable", variable, 7}};

static double* filled(long count) {
  double* values = aligned_alloc(64, (size_t)(count + 7) / 8 * 64);
  if (values == NULL) exit(1);
  for (long nth = 0; nth < count; ++nth) values[nth] = 0.25;
  return values;
}

int main(int argc, char** argv) {
  const struct Stencil* stencil = NULL;
  for (size_t nth = 0; argc == 4 && nth < sizeof kStencils / sizeof *kStencils; ++nth) {
    if (strcmp(argv[1], kStencils[nth].name) == 0) stencil = &kStencils[nth];
  }
  if (stencil == NULL) {
    fprintf(stderr, "usage: stencils star1|star2|star3|box|variable EDGE SWEEPS\n");
    return 2;
  }
  MPI_Init(&argc, &argv);
  MPI_Pcontrol(0);
  const long n = strtol(argv[2], NULL, 10);
  double* in = filled(n * n * n);
  double* out = filled(n * n * n);
  double* weights = filled(27 + stencil->weight_cubes * n * n * n);
  stencil->sweep(n, in, out, weights);
  MPI_Pcontrol(1);
  for (long left = strtol(argv[3], NULL, 10); left > 0; --left) stencil->sweep(n, in, out, weights);
  MPI_Pcontrol(0);
  free(in);
  free(out);
  free(weights);
  MPI_Finalize();
  return 0;
}
