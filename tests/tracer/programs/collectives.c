// Each collective on three ranks, with rank 1 as the root: blocking, non-blocking, and then both
// with MPI_IN_PLACE. A block is 8 bytes, and in the uneven ones rank r has r + 1 blocks.
#include "conformance.h"

#define BOTH(blocking, started, ...)     \
  blocking(__VA_ARGS__, world);          \
  started(__VA_ARGS__, world, &request); \
  MPI_Wait(&request, MPI_STATUS_IGNORE)

static double mine[16], all[16];

static void each_collective(int rank, void* own) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Datatype type = MPI_DOUBLE;
  MPI_Request request;
  const int root = 1;
  const int counts[] = {1, 2, 3};
  const int places[] = {0, 4, 8};
  const int offsets[] = {0, 32, 64};
  const int sums[] = {rank, rank + 1, rank + 2};
  const MPI_Datatype types[] = {type, type, type};
  const int* at_root = rank == root ? counts : 0;
  void* roots_own = rank == root ? own : mine;

  MPI_Barrier(world);
  MPI_Ibarrier(world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  BOTH(MPI_Bcast, MPI_Ibcast, mine, 1, type, root);
  BOTH(MPI_Reduce, MPI_Ireduce, roots_own, all, 1, type, MPI_SUM, root);
  BOTH(MPI_Gather, MPI_Igather, roots_own, 1, type, all, 1, type, root);
  BOTH(MPI_Gatherv, MPI_Igatherv, roots_own, rank + 1, type, all, at_root, places, type, root);
  BOTH(MPI_Scatter, MPI_Iscatter, all, 1, type, roots_own, 1, type, root);
  BOTH(MPI_Scatterv, MPI_Iscatterv, all, at_root, places, type, roots_own, rank + 1, type, root);
  BOTH(MPI_Allreduce, MPI_Iallreduce, own, all, 1, type, MPI_SUM);
  BOTH(MPI_Allgather, MPI_Iallgather, own, 1, type, all, 1, type);
  BOTH(MPI_Allgatherv, MPI_Iallgatherv, own, rank + 1, type, all, counts, places, type);
  BOTH(MPI_Alltoall, MPI_Ialltoall, own, 1, type, all, 1, type);
  BOTH(MPI_Alltoallv, MPI_Ialltoallv, own, sums, places, type, all, sums, places, type);
  BOTH(MPI_Alltoallw, MPI_Ialltoallw, own, sums, offsets, types, all, sums, offsets, types);
  BOTH(MPI_Reduce_scatter, MPI_Ireduce_scatter, own, all, counts, type, MPI_SUM);
  BOTH(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, own, all, 1, type, MPI_SUM);
  BOTH(MPI_Scan, MPI_Iscan, own, all, 1, type, MPI_SUM);
  BOTH(MPI_Exscan, MPI_Iexscan, own, all, 1, type, MPI_SUM);
}

int main(void) {
  int rank = start();
  each_collective(rank, mine);
  each_collective(rank, MPI_IN_PLACE);
  MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  check(rank == 3);
  return MPI_Finalize();
}
