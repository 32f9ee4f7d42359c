// Calls whose cost depends on more than their sizes, on two ranks.
#include "conformance.h"

enum { kCount = 1 << 15 };

static double mine[kCount], all[kCount];

// NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature
static void keep_last(void* from, void* into, int* count, MPI_Datatype* type) {
  (void)from, (void)into, (void)count, (void)type;
}

static void collectives(MPI_Comm world) {
  MPI_Op commuting, ordered;
  MPI_Op_create(keep_last, 1, &commuting);
  MPI_Op_create(keep_last, 0, &ordered);
  MPI_Allreduce(mine, all, 100, MPI_DOUBLE, MPI_SUM, world);
  MPI_Allreduce(mine, all, 1000, MPI_DOUBLE, commuting, world);
  MPI_Allreduce(mine, all, 1100, MPI_DOUBLE, ordered, world);
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DOUBLE, all, 1, MPI_DOUBLE, world);
}

static void unchecked_epochs(MPI_Comm world, int other) {
  MPI_Win window;
  MPI_Group everyone, partner;
  MPI_Info info;
  void* base = 0;
  MPI_Win_allocate(64, 1, MPI_INFO_NULL, world, (void*)&base, &window);
  MPI_Info_create(&info);
  MPI_Win_set_info(window, info);
  MPI_Comm_group(world, &everyone);
  MPI_Group_incl(everyone, 1, &other, &partner);
  if (other == 0) MPI_Win_post(partner, MPI_MODE_NOCHECK, window);
  MPI_Barrier(world);
  if (other == 0) {
    MPI_Win_wait(window);
    MPI_Barrier(world);
  } else {
    MPI_Win_start(partner, MPI_MODE_NOCHECK, window);
    MPI_Put(mine, 3, MPI_BYTE, 1, 0, 3, MPI_BYTE, window);
    MPI_Win_complete(window);
    MPI_Barrier(world);
    for (int assertion = 0; assertion <= MPI_MODE_NOCHECK; assertion += MPI_MODE_NOCHECK) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, MPI_MODE_NOCHECK - assertion, window);
      MPI_Put(mine, 5, MPI_BYTE, 1, 0, 5, MPI_BYTE, window);
      MPI_Win_unlock(1, window);
    }
  }
  MPI_Win_free(&window);
}

// No message can have left the buffer when the next one starts.
static void buffered_restarts(MPI_Comm world, int other) {
  static char attached[4 * sizeof mine];
  MPI_Request request;
  void* buffer = 0;
  int size = 0;
  if (other == 1) {
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Bsend_init(mine, kCount, MPI_DOUBLE, 1, 0, world, &request);
    for (int round = 0; round < 3; ++round) {
      MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(world);
    MPI_Buffer_detach((void*)&buffer, &size);
    return;
  }
  MPI_Barrier(world);
  for (int round = 0; round < 3; ++round) {
    MPI_Recv(all, kCount, MPI_DOUBLE, 0, 0, world, MPI_STATUS_IGNORE);
  }
}

int main(void) {
  const int other = 1 - start();
  collectives(MPI_COMM_WORLD);
  unchecked_epochs(MPI_COMM_WORLD, other);
  buffered_restarts(MPI_COMM_WORLD, other);
  return MPI_Finalize();
}
