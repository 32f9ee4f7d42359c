// Two loops go over a matrix: one along its rows, and one down its columns.
#include "work.h"

enum { kSide = 2000 };

static double matrix[kSide][kSide];

__attribute__((noinline)) static void along_rows(double value) {
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) matrix[row][column] += value;
  }
}

__attribute__((noinline)) static void down_columns(double value) {
  for (int column = 0; column < kSide; ++column) {
    for (int row = 0; row < kSide; ++row) matrix[row][column] += value;  // fault
  }
}

int main(void) {
  int ranks = 0;
  double value = begin(&ranks);
  for (int step = 0; step < 4; ++step) {
    along_rows(value);
    down_columns(value);
    value = matrix[step][step];
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  return end(value);
}
