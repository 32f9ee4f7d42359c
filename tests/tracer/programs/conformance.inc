! Makes one source serve mpif.h, use mpi and use mpi_f08.
#ifdef BINDING_mpi_f08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define TAG_OF(name) name%MPI_TAG
#define BASE_ADDRESS type(c_ptr)
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define TAG_OF(name) name(MPI_TAG)
#define BASE_ADDRESS integer(MPI_ADDRESS_KIND)
#endif
#define CHECK(holds) if (.not. (holds)) call MPI_Abort(MPI_COMM_WORLD, 9, e)
#define START call MPI_Init(e); call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
#define WAIT call MPI_Wait(request, MPI_STATUS_IGNORE, e)
#define W MPI_COMM_WORLD

  use iso_c_binding, only: c_ptr
#if defined BINDING_mpi_f08
  use mpi_f08
  implicit none
#elif defined BINDING_mpi
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: e, rank
