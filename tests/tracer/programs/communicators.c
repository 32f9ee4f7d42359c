// Messages on derived communicators of four ranks, and a one-sided epoch, which has no model.
#include <mpi.h>

static void pass(MPI_Comm comm, int sends, int receives, int peer, int bytes) {
  char data[64] = {0};
  if (sends) MPI_Send(data, bytes, MPI_CHAR, peer, 0, comm);
  if (receives) MPI_Recv(data, bytes, MPI_CHAR, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half;
  MPI_Comm across;
  MPI_Comm copy;
  MPI_Comm backwards;

  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  pass(half, rank == 0, rank == 2, 1, 11);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 5, &across);
  pass(across, rank == 0, rank == 3, 1, 12);
  MPI_Comm_free(&across);

  // Only the even ranks make this one, so the ranks' own numbering differs from here on.
  if (rank % 2 == 0) {
    MPI_Comm_dup(half, &copy);
    pass(copy, rank == 2, rank == 0, 0, 13);
    MPI_Comm_free(&copy);
  }
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, -rank, &backwards);
  if (rank != 0) pass(backwards, rank == 3, rank == 1, 2, 14);
  char byte = 0;
  MPI_Sendrecv_replace(&byte, 1, MPI_CHAR, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);

  void* base = 0;
  MPI_Win window;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&base, &window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
