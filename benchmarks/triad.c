// Every rank runs the same triad on arrays of its own, with a barrier after each pass.
#include <mpi.h>
#include <stdlib.h>

enum { kElements = 1000000, kPasses = 10 };

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  double* a = calloc(kElements, 3 * sizeof *a);
  if (a == NULL) return 1;
  double* b = a + kElements;
  double* c = b + kElements;
  for (long i = 0; i < kElements; ++i) b[i] = c[i] = (double)i;
  for (int pass = 0; pass < kPasses; ++pass) {
    for (long i = 0; i < kElements; ++i) a[i] = b[i] + pass * c[i];
    MPI_Barrier(MPI_COMM_WORLD);
  }
  const int is_wrong = a[1] != kPasses;
  free(a);
  MPI_Finalize();
  return is_wrong;
}
