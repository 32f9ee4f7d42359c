// Programs that use the cores in known ways, whatever else runs on them. Usage: cores NAME
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "conformance.h"

static double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void work(double milliseconds) {
  for (const double until = cpu_ms() + milliseconds; cpu_ms() < until;) continue;
}

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

// Far more intervals than time slices, so that few of them hold a wait.
static void short_steps(void) {
  for (int step = 0; step < 1000; ++step) {
    work(0.1);
    barrier();
  }
}

static void sleeping(void) {
  for (int step = 0; step < 4; ++step) {
    work(10);
    usleep(15000);
    const int lowest = dup(0);
    close(lowest);
    errno = EDOM;
    barrier();
    check(errno == EDOM && dup(0) == lowest);
    close(lowest);
  }
}

// It never finds a message, so its 100 pieces of work are no waiting.
static void polling(void) {
  for (int step = 0, found = 0; step < 100; ++step) {
    for (int nth = 0; nth < 2; ++nth) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    work(1);
  }
}

static int query(void* state, MPI_Status* status) {
  work(100);
  MPI_Status_set_cancelled(status, state != NULL);
  return status->MPI_ERROR = MPI_SUCCESS;
}
static int release(void* state) { return state != NULL; }
static int cancel(void* state, int is_complete) { return state != NULL && is_complete; }

// No record says what this Wait does, so it keeps its time.
static void inside_a_call(void) {
  MPI_Request request;
  MPI_Status status;
  MPI_Grequest_start(query, release, cancel, NULL, &request);
  MPI_Grequest_complete(request);
  MPI_Wait(&request, &status);
}

static sem_t go, done;
static double helper_ms;

static void* help(void* unused) {
  while (sem_wait(&go) == 0) {
    work(helper_ms);
    sem_post(&done);
  }
  return unused;
}

// In each of 4 steps, the main thread and a helper work side by side for so long.
static void with_helper(double own_ms, double other_ms) {
  pthread_t helper;
  helper_ms = other_ms;
  sem_init(&go, 0, 0);
  sem_init(&done, 0, 0);
  pthread_create(&helper, NULL, help, NULL);
  for (int step = 0; step < 4; ++step) {
    sem_post(&go);
    work(own_ms);
    sem_wait(&done);
    barrier();
  }
}

static void* work_once(void* unused) {
  work(100);
  return unused;
}

static void with_passing_helper(void) {
  pthread_t helper;
  pthread_create(&helper, NULL, work_once, NULL);
  pthread_join(helper, NULL);
}

static void* receive(void* unused) {
  MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return unused;
}

// Rank 0 joins a thread that waits for rank 1's 100 ms of work, and then works for 20 ms.
static void joining(int rank) {
  pthread_t helper;
  barrier();
  if (rank == 0) {
    pthread_create(&helper, NULL, receive, NULL);
    pthread_join(helper, NULL);
  }
  work(rank == 0 ? 20 : 100);
  if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  const char* name = argv[argc - 1];
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &rank);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(name, "joining") == 0) joining(rank);
  if (strcmp(name, "short") == 0) short_steps();
  if (strcmp(name, "sleeping") == 0) sleeping();
  if (strcmp(name, "polling") == 0) polling();
  if (strcmp(name, "inside") == 0) inside_a_call();
  if (strcmp(name, "delegating") == 0) with_helper(0, 25);
  if (strcmp(name, "together") == 0) with_helper(25, 25);
  if (strcmp(name, "passing") == 0) with_passing_helper();
  return MPI_Finalize();
}
