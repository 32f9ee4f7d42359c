// Transforms a square again and again by two-dimensional FFTs. Each rank transforms its rows, an
// Alltoall transposes the square, and each transforms its rows again. Four transforms give the
// input back.
// Usage: fft2d [POINTS_PER_SIDE [TRANSFORMS]]; the points and the ranks are powers of two.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  double re, im;
} Complex;

typedef struct {
  long side, rows;
  Complex *own, *sent, *received, *roots;
} Square;

static void reverse_bits(Complex* row, long points) {
  for (long at = 1, other = 0; at < points; ++at) {
    long bit = points / 2;
    for (; (other & bit) != 0; bit /= 2) other ^= bit;
    other |= bit;
    if (at >= other) continue;
    const Complex kept = row[at];
    row[at] = row[other];
    row[other] = kept;
  }
}

static void transform_row(Complex* row, const Complex* roots, long points) {
  reverse_bits(row, points);
  for (long half = 1, stride = points / 2; half < points; half *= 2, stride /= 2) {
    for (Complex* pair = row; pair < row + points; pair += 2 * half) {
      for (long at = 0; at < half; ++at) {
        const Complex root = roots[at * stride];
        const Complex low = pair[at];
        const Complex high = pair[at + half];
        const Complex turned = {root.re * high.re - root.im * high.im,
                                root.re * high.im + root.im * high.re};
        pair[at] = (Complex){low.re + turned.re, low.im + turned.im};
        pair[at + half] = (Complex){low.re - turned.re, low.im - turned.im};
      }
    }
  }
}

// Also scales the points, so that a transform keeps their norm.
static void transpose(const Square* square) {
  const long rows = square->rows;
  const double scale = 1 / (double)square->side;
  for (long column = 0; column < square->side; ++column) {
    for (long row = 0; row < rows; ++row) {
      const Complex point = square->own[row * square->side + column];
      square->sent[column * rows + row] = (Complex){scale * point.re, scale * point.im};
    }
  }
  const int count = (int)(2 * rows * rows);
  MPI_Alltoall(square->sent, count, MPI_DOUBLE, square->received, count, MPI_DOUBLE,
               MPI_COMM_WORLD);
  const Complex* next = square->received;
  for (long first = 0; first < square->side; first += rows) {
    for (long row = 0; row < rows; ++row) {
      for (long at = 0; at < rows; ++at) square->own[row * square->side + first + at] = *next++;
    }
  }
}

static void transform_rows(const Square* square) {
  for (long row = 0; row < square->rows; ++row) {
    transform_row(square->own + row * square->side, square->roots, square->side);
  }
}

static double input(long at) { return (double)(at * 7 % 13); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long side = argc > 1 ? strtol(argv[1], NULL, 10) : 256;
  const long transforms = argc > 2 ? strtol(argv[2], NULL, 10) : 400;
  if (side < ranks || side > 16384 || (side & (side - 1)) != 0 || side % ranks != 0) {
    if (rank == 0) fprintf(stderr, "usage: fft2d [POWER_OF_TWO [TRANSFORMS]], on 2^n ranks\n");
    MPI_Finalize();
    return 2;
  }

  const long points = side / ranks * side;
  Complex* all = calloc((size_t)(3 * points + side), sizeof *all);
  if (all == NULL) return MPI_Abort(MPI_COMM_WORLD, 1);
  const Square square = {side, side / ranks, all, all + points, all + 2 * points, all + 3 * points};
  for (long at = 0; at < side; ++at) {
    const double angle = -2 * acos(-1) * (double)at / (double)side;
    square.roots[at] = (Complex){cos(angle), sin(angle)};
  }
  for (long at = 0; at < points; ++at) square.own[at].re = input(rank * points + at);

  for (long done = 0; done < transforms; ++done) {
    transform_rows(&square);
    transpose(&square);
    transform_rows(&square);
  }

  double own = 0;
  double change = 0;
  for (long at = 0; at < points; ++at) {
    own = fmax(own, hypot(square.own[at].re - input(rank * points + at), square.own[at].im));
  }
  MPI_Reduce(&own, &change, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("fft2d: the points changed by at most %.6f\n", change);
  free(all);
  MPI_Finalize();
  return 0;
}
