// The four kernels of McCalpin's STREAM: copy, scale, add and triad.
// Usage: stream [ELEMENTS [PASSES]]. It works on 24 bytes for each element.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  const long elements = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000;
  const long passes = argc > 2 ? strtol(argv[2], NULL, 10) : 10;
  double* a = elements > 0 ? calloc((size_t)elements, 3 * sizeof *a) : NULL;
  if (a == NULL) {
    fprintf(stderr, "usage: stream [ELEMENTS [PASSES]]\n");
    return 2;
  }
  double* b = a + elements;
  double* c = b + elements;
  // The root of s * (2 + s) = 1, so that a pass leaves `a` as it was.
  const double scalar = 0.41421356237309505;

  for (long i = 0; i < elements; ++i) a[i] = 1;
  for (long pass = 0; pass < passes; ++pass) {
    for (long i = 0; i < elements; ++i) c[i] = a[i];
    for (long i = 0; i < elements; ++i) b[i] = scalar * c[i];
    for (long i = 0; i < elements; ++i) c[i] = a[i] + b[i];
    for (long i = 0; i < elements; ++i) a[i] = b[i] + scalar * c[i];
  }

  printf("stream: a = %.6f after %ld passes\n", a[elements - 1], passes);
  free(a);
  return 0;
}
