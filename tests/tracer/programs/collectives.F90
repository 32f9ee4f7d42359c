program collectives
#include "conformance.inc"
  double precision :: mine(16) = 0, all(16) = 0
  HANDLE(MPI_Datatype) :: t, types(3)
  HANDLE(MPI_Request) :: request
  integer :: counts(3) = [1, 2, 3], places(3) = [0, 4, 8], offsets(3) = [0, 32, 64], sums(3)

  START
  t = MPI_DOUBLE_PRECISION
  types = t
  sums = [rank, rank + 1, rank + 2]
#define OWN mine
#include "each_collective.inc"
#undef OWN
#define OWN MPI_IN_PLACE
#include "each_collective.inc"
  call MPI_Allreduce(MPI_IN_PLACE, rank, 1, MPI_INTEGER, MPI_SUM, W, e)
  CHECK(rank == 3)
  call MPI_Finalize(e)
end program
