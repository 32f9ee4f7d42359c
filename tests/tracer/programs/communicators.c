// Messages on derived communicators of four ranks, and collectives between two groups.
#include "conformance.h"

static char out[64], in[64];
static int rank;

// `from` and `to` are world ranks, and `peer` is what the communicator calls the latter.
static void pass(MPI_Comm comm, int from, int to, int peer, int bytes) {
  if (rank == from) MPI_Send(out, bytes, MPI_BYTE, peer, 0, comm);
  if (rank == to) MPI_Recv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
}

// Between the even and the odd ranks. World rank 2 is the root.
static void between_groups(MPI_Comm across) {
  const int root = rank % 2 == 1 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
  const int places[] = {0, 16};
  const int sizes[] = {5, 6};
  const int own[] = {5 + rank / 2, 5 + rank / 2};
  MPI_Bcast(out, 1, MPI_BYTE, root, across);
  MPI_Gather(out, 2, MPI_BYTE, in, 2, MPI_BYTE, root, across);
  MPI_Allreduce(out, in, 3, MPI_BYTE, MPI_BOR, across);
  MPI_Allgather(out, 4, MPI_BYTE, in, 4, MPI_BYTE, across);
  MPI_Scatterv(out, sizes, places, MPI_BYTE, in, own[0], MPI_BYTE, root, across);
  MPI_Alltoallv(out, sizes, places, MPI_BYTE, in, own, places, MPI_BYTE, across);
}

int main(void) {
  rank = start();
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Comm half, across, made;
  MPI_Group all, pair;
  MPI_Request request;

  MPI_Comm_split(world, rank % 2, rank, &half);
  pass(half, 0, 2, 1, 11);
  MPI_Intercomm_create(half, 0, world, 1 - rank % 2, 5, &across);
  pass(across, 0, 3, 1, 12);
  between_groups(across);
  MPI_Intercomm_merge(across, rank % 2, &made);
  pass(made, 3, 2, 1, 15);
  MPI_Comm_free(&across);

  // Only the even ranks make this one, so the ranks' own numbering differs from here on.
  if (rank % 2 == 0) {
    MPI_Comm_dup(half, &made);
    pass(made, 2, 0, 0, 13);
    MPI_Comm_disconnect(&made);
  }
  MPI_Comm_split(world, rank == 0 ? MPI_UNDEFINED : 0, -rank, &made);
  pass(made, 3, 1, 2, 14);
  MPI_Comm_group(world, &all);
  MPI_Group_incl(all, 2, (int[]){2, 1}, &pair);
  MPI_Comm_create(world, pair, &made);
  pass(made, 2, 1, 1, 16);
  if (rank == 1 || rank == 2) MPI_Comm_create_group(world, pair, 0, &made);
  pass(made, 1, 2, 0, 17);
  MPI_Comm_idup(world, &made, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  pass(made, 1, 0, 0, 18);
  MPI_Comm_dup_with_info(world, MPI_INFO_NULL, &made);
  pass(made, 1, 3, 3, 19);
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made);
  pass(made, 0, 1, 2, 20);
  MPI_Sendrecv_replace(out, 1, MPI_BYTE, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
