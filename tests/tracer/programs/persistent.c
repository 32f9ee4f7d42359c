// Each collective on three ranks, twice, with rank 1 as the root. By the argument, they are
// "persistent" or "non-blocking". A block is 8 bytes, and in the uneven ones rank r has r + 1.
#include <string.h>

#include "conformance.h"

#ifndef MPI_SESSION_NULL
#include <mpi-ext.h>
#define INIT(name) MPIX_##name##_init
#else
#define INIT(name) MPI_##name##_init
#endif

#define TWICE(name, started, ...)                                 \
  if (persists) INIT(name)(__VA_ARGS__, MPI_INFO_NULL, &request); \
  for (int round = 0; run_from(round); ++round) started(__VA_ARGS__, &request)

static double mine[16], all[16];
static const int counts[] = {1, 2, 3};
static const int places[] = {0, 4, 8};
static int persists, rank, rounds = 2;
static MPI_Request request;

// Does all but the non-blocking calls themselves, and returns whether another of those is due.
static int run_from(int round) {
  if (!persists) {
    if (round > 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
    return round < rounds;
  }
  for (; round < rounds; ++round) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
  return 0;
}

static void rooted(MPI_Comm world, MPI_Datatype t) {
  TWICE(Bcast, MPI_Ibcast, mine, 1, t, 1, world);
  TWICE(Reduce, MPI_Ireduce, mine, all, 1, t, MPI_SUM, 1, world);
  TWICE(Gather, MPI_Igather, mine, 1, t, all, 1, t, 1, world);
  TWICE(Gatherv, MPI_Igatherv, mine, rank + 1, t, all, counts, places, t, 1, world);
  // MPICH fails in the second round.
  rounds = 1;
  TWICE(Scatter, MPI_Iscatter, all, 1, t, mine, 1, t, 1, world);
  rounds = 2;
  TWICE(Scatterv, MPI_Iscatterv, all, counts, places, t, mine, rank + 1, t, 1, world);
}

static void reductions(MPI_Comm world, MPI_Datatype t) {
  TWICE(Barrier, MPI_Ibarrier, world);
  TWICE(Allreduce, MPI_Iallreduce, mine, all, 1, t, MPI_SUM, world);
  TWICE(Reduce_scatter, MPI_Ireduce_scatter, mine, all, counts, t, MPI_SUM, world);
  TWICE(Reduce_scatter_block, MPI_Ireduce_scatter_block, mine, all, 1, t, MPI_SUM, world);
  TWICE(Scan, MPI_Iscan, mine, all, 1, t, MPI_SUM, world);
  TWICE(Exscan, MPI_Iexscan, mine, all, 1, t, MPI_SUM, world);
}

static void blocks(MPI_Comm world, MPI_Datatype t) {
  const int sums[] = {rank, rank + 1, rank + 2};
  const int offsets[] = {0, 32, 64};
  const MPI_Datatype types[] = {t, t, t};
  TWICE(Allgather, MPI_Iallgather, mine, 1, t, all, 1, t, world);
  TWICE(Allgatherv, MPI_Iallgatherv, mine, rank + 1, t, all, counts, places, t, world);
  TWICE(Alltoall, MPI_Ialltoall, MPI_IN_PLACE, 1, t, all, 1, t, world);
  TWICE(Alltoallv, MPI_Ialltoallv, mine, sums, places, t, all, sums, places, t, world);
  TWICE(Alltoallw, MPI_Ialltoallw, mine, sums, offsets, types, all, sums, offsets, types, world);
}

// Each rank sends to the next.
static void neighbours(MPI_Comm world, MPI_Datatype t) {
  const int next = (rank + 1) % 3;
  const int last = (rank + 2) % 3;
  const int* own = &counts[rank];
  const int* theirs = &counts[last];
  const MPI_Aint zero = 0;
  MPI_Comm ring;
  MPI_Dist_graph_create_adjacent(world, 1, &last, counts, 1, &next, counts, MPI_INFO_NULL, 0,
                                 &ring);
  TWICE(Neighbor_allgather, MPI_Ineighbor_allgather, mine, 1, t, all, 1, t, ring);
  TWICE(Neighbor_allgatherv, MPI_Ineighbor_allgatherv, mine, *own, t, all, theirs, places, t, ring);
  TWICE(Neighbor_alltoall, MPI_Ineighbor_alltoall, mine, 1, t, all, 1, t, ring);
  TWICE(Neighbor_alltoallv, MPI_Ineighbor_alltoallv, mine, own, places, t, all, theirs, places, t,
        ring);
  TWICE(Neighbor_alltoallw, MPI_Ineighbor_alltoallw, mine, own, &zero, &t, all, theirs, &zero, &t,
        ring);
}

// Two broadcasts and a barrier, which rank 0 starts in another order than the others. Recording is
// off for the first round and for the start of the second.
static void out_of_order(MPI_Comm world) {
  MPI_Request requests[2];
  INIT(Bcast)(mine, 3, MPI_BYTE, 0, world, MPI_INFO_NULL, &requests[rank == 0]);
  INIT(Bcast)(all, 5, MPI_BYTE, 1, world, MPI_INFO_NULL, &requests[rank != 0]);
  MPI_Pcontrol(0);
  for (int round = 0; round < 3; ++round) {
    if (rank == 0) MPI_Barrier(world);
    MPI_Startall(2, requests);
    if (rank != 0) MPI_Barrier(world);
    if (round == 1) MPI_Pcontrol(1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

int main(int count, char** words) {
  rank = start();
  check(count == 2);
  persists = strcmp(words[1], "persistent") == 0;
  if (strcmp(words[1], "out-of-order") == 0) {
    out_of_order(MPI_COMM_WORLD);
  } else {
    rooted(MPI_COMM_WORLD, MPI_DOUBLE);
    reductions(MPI_COMM_WORLD, MPI_DOUBLE);
    blocks(MPI_COMM_WORLD, MPI_DOUBLE);
    neighbours(MPI_COMM_WORLD, MPI_DOUBLE);
  }
  return MPI_Finalize();
}
