// A site's own PMPI layer. It adds in the order of the ranks and with more digits, which changes a
// sum, and says what it saw. With BY_DLSYM it only watches, and finds MPI as Darshan does.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>

#ifdef BY_DLSYM
#define REAL(name) ((__typeof__(MPI_##name)*)dlsym(RTLD_NEXT, "PMPI_" #name))
#else
#define REAL(name) PMPI_##name
#endif

static const char* phase = "none";
static double weight;
static int sums;
static int rank = -1;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int MPI_Init(int* argc, char*** argv) {
  const int result = REAL(Init)(argc, argv);
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return result;
}

int MPI_Pcontrol(const int level, ...) {
  va_list more;
  va_start(more, level);
  if (level == 1) {
    phase = va_arg(more, const char*);
    weight = va_arg(more, double);
  }
  va_end(more);
  return MPI_SUCCESS;
}

int MPI_Allreduce(const void* from, void* into, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  ++sums;
#ifdef BY_DLSYM
  return REAL(Allreduce)(from, into, count, type, op, comm);
#else
  (void)op;
  double terms[3];
  const int result = PMPI_Allgather(from, count, type, terms, count, type, comm);
  *(double*)into = (double)((long double)terms[0] + terms[1] + terms[2]);
  return result;
#endif
}

int MPI_Finalize(void) {
  if (rank == 0) printf("layer: %d in %s at %g\n", sums, phase, weight);
  return REAL(Finalize)();
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
