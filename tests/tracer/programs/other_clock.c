// Sends messages back and forth between two ranks. Where $NODE is set, the process has that host
// name, and where it is "far", also clocks that are an hour ahead and run 1 % fast.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "conformance.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int gethostname(char* name, size_t length) {
  const char* node = getenv("NODE");
  return snprintf(name, length, "%s", node != NULL ? node : "localhost") < 0;
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = (int)syscall(SYS_clock_gettime, clock, time);
  const char* node = getenv("NODE");
  if (node == NULL || strcmp(node, "far") != 0) return result;
  long long nanoseconds = time->tv_sec * 1000000000LL + time->tv_nsec;
  nanoseconds += nanoseconds / 100 + 3600 * 1000000000LL;
  *time = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(void) {
  const int rank = start();
  for (int round = 0; round < 20; ++round) {
    usleep(50000);
    if (round % 2 == rank) {
      MPI_Send(&round, 1, MPI_INT, 1 - rank, round, MPI_COMM_WORLD);
    } else {
      MPI_Recv(&round, 1, MPI_INT, 1 - rank, round, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  return MPI_Finalize();
}
