// One step of a program with sizes for each peer, sub-communicators and one-sided calls.
// Usage: every_pattern ELEMENTS, which the square of the ranks divides.
#include <mpi.h>
#include <stdlib.h>

enum { kMostRanks = 64, kRoom = 1 << 20 };
static char sent[kRoom], received[kRoom];
static int counts[kMostRanks], starts[kMostRanks];

static void give_each(int ranks, int bytes) {
  for (int peer = 0; peer < ranks; ++peer) {
    counts[peer] = bytes;
    starts[peer] = peer * bytes;
  }
}

static void collectives(int rank, int ranks, int elements) {
  MPI_Comm world = MPI_COMM_WORLD;
  const int own = elements / ranks;
  give_each(ranks, own);
  MPI_Scatterv(sent, counts, starts, MPI_BYTE, received, own, MPI_BYTE, 0, world);
  MPI_Allgatherv(sent, own, MPI_BYTE, received, counts, starts, MPI_BYTE, world);
  MPI_Gatherv(sent, own, MPI_BYTE, received, counts, starts, MPI_BYTE, 0, world);
  give_each(ranks, own / ranks);
  MPI_Alltoallv(sent, counts, starts, MPI_BYTE, received, counts, starts, MPI_BYTE, world);
  give_each(ranks, 0);
  counts[(rank + 1) % ranks] = counts[(rank + ranks - 1) % ranks] = own;
  starts[(rank + 1) % ranks] = own;
  MPI_Alltoallv(sent, counts, starts, MPI_BYTE, received, counts, starts, MPI_BYTE, world);
}

static void groups(int rank) {
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &pair);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  MPI_Bcast(sent, 64, MPI_BYTE, 1, pair);
  MPI_Allreduce(sent, received, 8, MPI_BYTE, MPI_BOR, half);
}

static void one_sided(int next, int bytes) {
  void* memory = NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&memory, &window);
  MPI_Win_fence(0, window);
  MPI_Put(sent, bytes, MPI_BYTE, next, 0, bytes, MPI_BYTE, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
  MPI_Get(received, bytes, MPI_BYTE, next, 0, bytes, MPI_BYTE, window);
  MPI_Win_unlock(next, window);
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int elements = (int)strtol(argv[1], NULL, 10);
  collectives(rank, ranks, elements);
  groups(rank);
  one_sided((rank + 1) % ranks, elements / ranks);
  return MPI_Finalize();
}
