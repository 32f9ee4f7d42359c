// A task farm. Arguments: how the master listens (recv, probe or waitany), and the tasks.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kMostRanks = 16, kTask = 1, kStop = 2 };

static int next_to_ask(const char* way, MPI_Request* requests, int ranks) {
  MPI_Status status;
  int index = 0;
  if (strcmp(way, "waitany") == 0) {
    MPI_Waitany(ranks, requests, &index, &status);
  } else if (strcmp(way, "probe") == 0) {
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, &status);
  } else {
    MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
  }
  return status.MPI_SOURCE;
}

static void lead(const char* way, long tasks, int ranks) {
  const int posts = strcmp(way, "waitany") == 0;
  MPI_Request requests[kMostRanks] = {MPI_REQUEST_NULL};
  for (int rank = 1; posts && rank < ranks; ++rank)
    MPI_Irecv(NULL, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &requests[rank]);
  for (long task = 0; task < tasks + ranks - 1; ++task) {
    const int rank = next_to_ask(way, requests, ranks);
    MPI_Send(&task, 1, MPI_LONG, rank, task < tasks ? kTask : kStop, MPI_COMM_WORLD);
    if (posts && task < tasks)
      MPI_Irecv(NULL, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &requests[rank]);
  }
}

static void work(void) {
  for (;;) {
    long task = 0;
    MPI_Status status;
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&task, 1, MPI_LONG, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    if (status.MPI_TAG == kStop) return;
    nanosleep(&(struct timespec){0, 2000000}, NULL);
  }
}

int main(int count, char** words) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (count != 3 || ranks > kMostRanks) MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Barrier(MPI_COMM_WORLD);
  rank == 0 ? lead(words[1], strtol(words[2], NULL, 10), ranks) : work();
  MPI_Finalize();
}
