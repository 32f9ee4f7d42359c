// Two ranks swap three messages, of which they receive the first two with wildcards.
// Needs MPI 4.
#include "conformance.h"

int main(void) {
  const int other = 1 - start();
  const int sources[] = {other, MPI_ANY_SOURCE, other};
  const int tags[] = {MPI_ANY_TAG, MPI_ANY_TAG, 1};
  char out[4] = {0};
  char in[4];
  for (int nth = 0; nth < 3; ++nth) {
    MPI_Request request;
    MPI_Isendrecv(out, nth + 1, MPI_BYTE, other, 1 + nth % 2, in, 4, MPI_BYTE, sources[nth],
                  tags[nth], MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
