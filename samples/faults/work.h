// Each program in this folder but sound.c has one fault, on the line that is marked so.
#pragma once

#include <mpi.h>

enum { kSteps = 20 };

// A unit takes a few nanoseconds, and no memory.
static inline double work(double value, long units) {
  for (long unit = 0; unit < units; ++unit) value = value * 0.999999 + 1e-3;
  return value;
}

static inline int begin(int* ranks) {
  int rank = 0;
  MPI_Init(0, 0);
  MPI_Comm_size(MPI_COMM_WORLD, ranks);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

// It keeps the compiler from dropping the work.
static inline int end(double value) {
  MPI_Finalize();
  return value < 0;
}
