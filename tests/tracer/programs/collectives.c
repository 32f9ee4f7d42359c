// Each collective once, on three ranks, with rank 1 as the root. A block is 8 bytes, and in the
// uneven ones rank r has r + 1 blocks. With an argument, MPI_IN_PLACE is used where it can be.
#include <mpi.h>

int main(int argc, char** argv) {
  const int in_place = argc > 1;
  MPI_Init(&argc, &argv);
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Datatype type = MPI_DOUBLE;
  int rank = 0;
  MPI_Comm_rank(world, &rank);
  double mine[16] = {0};
  double all[16] = {0};
  const int counts[] = {1, 2, 3};
  const int places[] = {0, 4, 8};
  const int ones[] = {1, 1, 1};
  const int root = 1;
  void* own = in_place ? MPI_IN_PLACE : mine;
  void* roots_own = rank == root ? own : mine;

  MPI_Barrier(world);
  MPI_Bcast(mine, 1, type, root, world);
  MPI_Reduce(roots_own, all, 1, type, MPI_SUM, root, world);
  MPI_Gather(roots_own, 1, type, all, 1, type, root, world);
  MPI_Gatherv(roots_own, rank + 1, type, all, rank == root ? counts : 0, places, type, root, world);
  MPI_Scatter(all, 1, type, roots_own, 1, type, root, world);
  MPI_Scatterv(all, rank == root ? counts : 0, places, type, roots_own, rank + 1, type, root,
               world);
  MPI_Allreduce(own, all, 1, type, MPI_SUM, world);
  MPI_Allgather(own, 1, type, all, 1, type, world);
  MPI_Allgatherv(own, rank + 1, type, all, counts, places, type, world);
  MPI_Alltoall(own, 1, type, all, 1, type, world);
  MPI_Alltoallv(own, ones, places, type, all, ones, places, type, world);
  MPI_Reduce_scatter(own, all, counts, type, MPI_SUM, world);
  MPI_Scan(own, all, 1, type, MPI_SUM, world);
  MPI_Exscan(own, all, 1, type, MPI_SUM, world);

  MPI_Request request;
  MPI_Ireduce_scatter_block(own, all, 1, type, MPI_SUM, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
