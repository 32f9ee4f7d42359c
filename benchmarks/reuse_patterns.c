// Three patterns of references, each repeated COUNT times.
// Usage: reuse_patterns multiply|triad|random COUNT
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kOrder = 256, kElements = 1 << 20, kWords = 64000000 / sizeof(double) };

// A 256 x 256 product, whose inner loop walks down a column.
static void multiply(double* memory) {
  const double* a = memory;
  const double* b = a + kOrder * kOrder;
  double* c = memory + 2 * kOrder * kOrder;
  for (long row = 0; row < kOrder; ++row) {
    for (long column = 0; column < kOrder; ++column) {
      double sum = 0;
      for (long k = 0; k < kOrder; ++k) sum += a[row * kOrder + k] * b[k * kOrder + column];
      c[row * kOrder + column] = sum;
    }
  }
}

// STREAM's, on three arrays of 8 MiB.
static void triad(double* memory) {
  double* a = memory;
  const double* b = a + kElements;
  const double* c = b + kElements;
  for (long i = 0; i < kElements; ++i) a[i] = b[i] + 3 * c[i];
}

// 2^20 loads anywhere in 64 MB, by Knuth's linear congruential generator.
static void at_random(double* memory) {
  static uint64_t next = 1;
  uint64_t state = next;
  double sum = 0;
  for (long i = 0; i < kElements; ++i) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    sum += memory[(state >> 32) * kWords >> 32];
  }
  memory[0] = sum;
  next = state;
}

int main(int argc, char** argv) {
  void (*pattern)(double*) = NULL;
  if (argc == 3 && strcmp(argv[1], "multiply") == 0) pattern = multiply;
  if (argc == 3 && strcmp(argv[1], "triad") == 0) pattern = triad;
  if (argc == 3 && strcmp(argv[1], "random") == 0) pattern = at_random;
  double* memory = pattern != NULL ? calloc(kWords, sizeof *memory) : NULL;
  if (memory == NULL) {
    fprintf(stderr, "usage: reuse_patterns multiply|triad|random COUNT\n");
    return 2;
  }
  for (long count = strtol(argv[2], NULL, 10); count > 0; --count) pattern(memory);
  printf("%g\n", memory[0]);
  free(memory);
  return 0;
}
