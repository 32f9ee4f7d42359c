// Every kind of window, epoch and access. Rank 0 is the origin, and rank 1 the target.
#include "conformance.h"

static int memory[64], out[16], in[16];

static void active_target(int rank, MPI_Win win) {
  MPI_Datatype t = MPI_INT;
  MPI_Group all, other;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Group_incl(all, 1, (int[]){1 - rank}, &other);
  MPI_Win_fence(0, win);
  if (rank == 0) {
    MPI_Put(out, 1, t, 1, 0, 1, t, win);
    MPI_Get(in, 2, t, 1, 16, 2, t, win);
    MPI_Put(out, 9, t, MPI_PROC_NULL, 0, 9, t, win);
  }
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  for (int round = 0; round < 2; ++round) {
    if (rank == 0) {
      MPI_Win_start(other, 0, win);
      MPI_Accumulate(out, 3, t, 1, 0, 3, t, MPI_SUM, win);
      MPI_Win_complete(win);
      continue;
    }
    MPI_Win_post(other, 0, win);
    if (round == 0) MPI_Win_wait(win);
    for (int done = round == 0; !done;) MPI_Win_test(win, &done);
  }
}

static void passive_target(MPI_Win win) {
  MPI_Datatype t = MPI_INT;
  MPI_Request requests[4];
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
  MPI_Get_accumulate(out, 4, t, in, 4, t, 1, 0, 4, t, MPI_SUM, win);
  MPI_Win_flush_local(1, win);
  MPI_Fetch_and_op(out, in, t, 1, 8, MPI_NO_OP, win);
  MPI_Win_flush(1, win);
  MPI_Compare_and_swap(out, out + 1, in, t, 1, 9, win);
  MPI_Win_unlock(1, win);

  MPI_Win_lock_all(0, win);
  MPI_Rput(out, 5, t, 1, 0, 5, t, win, &requests[0]);
  MPI_Rget(in, 6, t, 1, 16, 6, t, win, &requests[1]);
  MPI_Raccumulate(out, 7, t, 1, 32, 7, t, MPI_SUM, win, &requests[2]);
  MPI_Rget_accumulate(out, 8, t, in + 8, 8, t, 1, 48, 8, t, MPI_SUM, win, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  MPI_Win_flush_local_all(win);
  MPI_Win_flush_all(win);
  MPI_Win_unlock_all(win);
}

int main(void) {
  const int rank = start();
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Win win;
  void* base = 0;
  MPI_Win_create(memory, sizeof memory, 4, MPI_INFO_NULL, world, &win);
  MPI_Win_free(&win);
  MPI_Win_create_dynamic(MPI_INFO_NULL, world, &win);
  MPI_Win_free(&win);
  MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_SELF, (void*)&base, &win);
  MPI_Win_free(&win);
  MPI_Win_allocate(sizeof memory, 4, MPI_INFO_NULL, world, (void*)&base, &win);
  active_target(rank, win);
  MPI_Barrier(world);
  if (rank == 0) passive_target(win);
  MPI_Win_free(&win);
  return MPI_Finalize();
}
