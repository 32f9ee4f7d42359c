// What the conformance programs share. Each has a Fortran twin that makes the same calls.
#pragma once

#include <mpi.h>

static inline void check(int holds) {
  if (!holds) MPI_Abort(MPI_COMM_WORLD, 9);
}

// Returns the rank.
static inline int start(void) {
  int rank = 0;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}
