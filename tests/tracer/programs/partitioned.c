// Partitioned messages from rank 0 to rank 1. The argument names the case.
// Needs MPI 4.
#include <pthread.h>
#include <string.h>

#include "conformance.h"

enum { kTag = 7, kThreads = 3, kRounds = 4 };

static char first[4000], second[4000], plain[9];
static MPI_Request requests[2];
static int rank;

// The receiver cuts each message in two, however the sender does.
static void prepare(char* buffer, int partitions, int bytes, MPI_Request* request) {
  MPI_Comm world = MPI_COMM_WORLD;
  if (rank == 0) {
    MPI_Psend_init(buffer, partitions, bytes / partitions, MPI_BYTE, 1, kTag, world, MPI_INFO_NULL,
                   request);
  } else {
    MPI_Precv_init(buffer, 2, bytes / 2, MPI_BYTE, 0, kTag, world, MPI_INFO_NULL, request);
  }
}

// Three messages with one tag, which are sent in the reverse of the order that they are received
// in.
static void in_order_of_init(void) {
  prepare(first, 4, 40, &requests[0]);
  prepare(second, 2, 3000, &requests[1]);
  for (int round = 0; round < 2; ++round) {
    if (rank == 0) MPI_Send(plain, 9, MPI_BYTE, 1, kTag, MPI_COMM_WORLD);
    MPI_Startall(2, requests);
    if (rank == 0) {
      int odd[] = {1, 3};
      MPI_Pready(0, requests[0]);
      MPI_Pready_list(2, odd, requests[0]);
      MPI_Pready_range(0, 1, requests[1]);
      MPI_Pready(2, requests[0]);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else {
      MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
      for (int partition = 0; partition < 2; ++partition) {
        for (int found = 0; !found;) MPI_Parrived(requests[1], partition, &found);
      }
      MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
      MPI_Recv(plain, 9, MPI_BYTE, 0, kTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  MPI_Request_free(&requests[1]);
}

static pthread_barrier_t team;

static void* help(void* partition) {
  for (int round = 0; round < kRounds; ++round) {
    pthread_barrier_wait(&team);
    MPI_Pready(*(const int*)partition, requests[0]);
    pthread_barrier_wait(&team);
  }
  return 0;
}

// Threads mark the partitions, and rank 1 answers each message.
static void from_threads(void) {
  static int partitions[kThreads] = {0, 1, 2};
  pthread_t threads[kThreads];
  const int helpers = rank == 0 ? kThreads : 0;
  prepare(first, kThreads, 600, &requests[0]);
  pthread_barrier_init(&team, 0, helpers + 1);
  for (int nth = 0; nth < helpers; ++nth) pthread_create(&threads[nth], 0, help, &partitions[nth]);
  for (int round = 0; round < kRounds; ++round) {
    MPI_Start(&requests[0]);
    pthread_barrier_wait(&team);
    pthread_barrier_wait(&team);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    if (rank == 0) MPI_Recv(plain, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(plain, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  for (int nth = 0; nth < helpers; ++nth) pthread_join(threads[nth], 0);
}

int main(int count, char** words) {
  int level = 0;
  MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  check(count == 2 && level == MPI_THREAD_MULTIPLE);
  (strcmp(words[1], "threads") == 0 ? from_threads : in_order_of_init)();
  MPI_Request_free(&requests[0]);
  return MPI_Finalize();
}
