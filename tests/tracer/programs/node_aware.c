// The ranks of a node share a buffer, and the nodes' leaders pass it on. Each rank prints its
// node's name and size. With an argument, all of that happens while recording is off.
#include <stdio.h>

#include "conformance.h"

enum { kBytes = 1 << 20 };

int main(int count, char** words) {
  const int rank = start();
  MPI_Comm node, leaders;
  MPI_Win window;
  char name[MPI_MAX_PROCESSOR_NAME];
  char* shared = 0;
  int place = 0;
  int size = 0;
  MPI_Pcontrol(count == 1);
  MPI_Get_processor_name(name, &size);
#ifdef MPI_SESSION_NULL
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, -rank, info, &node);
#else
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &node);
#endif
  MPI_Comm_rank(node, &place);
  MPI_Comm_size(node, &size);
  printf("%d is %d of %d on %s\n", rank, place, size, name);
  MPI_Comm_split(MPI_COMM_WORLD, place == 0 ? 0 : MPI_UNDEFINED, 0, &leaders);
  MPI_Win_allocate_shared(place == 0 ? kBytes : 0, 1, MPI_INFO_NULL, node, (void*)&shared, &window);
  if (place == 0) MPI_Bcast(shared, kBytes, MPI_BYTE, 0, leaders);
  MPI_Win_free(&window);
  MPI_Pcontrol(1);
  MPI_Barrier(MPI_COMM_WORLD);
  (void)words;
  return MPI_Finalize();
}
