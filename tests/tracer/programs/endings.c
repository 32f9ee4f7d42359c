// Runs barriers, then ends as its first argument says. Usage: endings HOW [BARRIERS]
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void* swap_with_self(void* tag) {
  int value = 0;
  for (int round = 0; round < 100; ++round) {
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, *(int*)tag, 0, *(int*)tag, MPI_COMM_SELF,
                         MPI_STATUS_IGNORE);
  }
  return NULL;
}

static void run_threads(void) {
  int tags[] = {1, 2};
  pthread_t threads[2];
  for (int nth = 0; nth < 2; ++nth) pthread_create(&threads[nth], NULL, swap_with_self, &tags[nth]);
  for (int nth = 0; nth < 2; ++nth) pthread_join(threads[nth], NULL);
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  const char* how = argv[1];
  for (long left = argc > 2 ? strtol(argv[2], NULL, 10) : 1; left > 0; --left) {
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 5);
  if (strcmp(how, "kill") == 0) raise(SIGKILL);
  if (strcmp(how, "term") == 0) raise(SIGTERM);
  if (strcmp(how, "crash") == 0) raise(SIGSEGV);
  if (strcmp(how, "threads") == 0) run_threads();
  if (strcmp(how, "fork") == 0) {
    if (fork() == 0) exit(0);
    wait(NULL);
  }
  puts("the program's own output");
  MPI_Finalize();
  return strcmp(how, "fail") == 0 ? 3 : 0;
}
