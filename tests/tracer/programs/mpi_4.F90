! A persistent collective, an Isendrecv and a partitioned message, on two ranks.
program mpi_4
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
  integer, asynchronous :: out(6), in(6)
  integer :: rank
  out = 0
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Bcast_init(out, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, MPI_INFO_NULL, request)
  call MPI_Start(request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Request_free(request)
  call MPI_Isendrecv(out, 2, MPI_INTEGER, 1 - rank, 0, in, 2, MPI_INTEGER, 1 - rank, 0, &
                     MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  if (rank == 0) then
    call MPI_Psend_init(out, 2, 3_MPI_COUNT_KIND, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, &
                        MPI_INFO_NULL, request)
  else
    call MPI_Precv_init(in, 2, 3_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, &
                        MPI_INFO_NULL, request)
  end if
  call MPI_Start(request)
  if (rank == 0) call MPI_Pready_range(0, 1, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Request_free(request)
  call MPI_Finalize()
end program
