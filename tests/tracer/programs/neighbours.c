// Each kind of topology on three ranks, and each neighbourhood collective.
#include "conformance.h"

int main(void) {
  const int rank = start();
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Datatype t = MPI_BYTE;
  MPI_Comm grid, line, star, ring, back;
  MPI_Request request;
  char out[64] = {0};
  char in[64];
  const int places[] = {0, 16};
  const int next = (rank + 1) % 3;
  const int last = (rank + 2) % 3;

  // A line of three, whose ends have MPI_PROC_NULL beside them.
  MPI_Cart_create(world, 2, (int[]){3, 1}, (int[]){0, 0}, 0, &grid);
  MPI_Cart_sub(grid, (int[]){1, 0}, &line);
  MPI_Neighbor_allgather(out, 1, t, in, 1, t, line);
  MPI_Ineighbor_allgather(out, 1, t, in, 1, t, line, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  const int sent[] = {2, 3};
  const int received[] = {3, 2};
  MPI_Neighbor_alltoallv(out, sent, places, t, in, received, places, t, line);
  MPI_Ineighbor_alltoallv(out, sent, places, t, in, received, places, t, line, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  // Rank 0 in the middle.
  MPI_Graph_create(world, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &star);
  MPI_Neighbor_alltoall(out, 4, t, in, 4, t, star);
  MPI_Ineighbor_alltoall(out, 4, t, in, 4, t, star, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  // One way round, and the other.
  const int one[] = {1};
  const int theirs[] = {5 + last};
  MPI_Dist_graph_create_adjacent(world, 1, &last, one, 1, &next, one, MPI_INFO_NULL, 0, &ring);
  MPI_Neighbor_allgatherv(out, 5 + rank, t, in, theirs, places, t, ring);
  MPI_Ineighbor_allgatherv(out, 5 + rank, t, in, theirs, places, t, ring, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  const int eight[] = {8};
  const MPI_Aint zero[] = {0};
  MPI_Dist_graph_create(world, 1, &rank, one, &last, one, MPI_INFO_NULL, 0, &back);
  MPI_Neighbor_alltoallw(out, eight, zero, &t, in, eight, zero, &t, back);
  MPI_Ineighbor_alltoallw(out, eight, zero, &t, in, eight, zero, &t, back, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
