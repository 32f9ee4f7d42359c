program communicators
#include "conformance.inc"
  HANDLE(MPI_Comm) :: half, across, made
  HANDLE(MPI_Group) :: all, pair
  HANDLE(MPI_Request) :: request
  character :: out(64), in(64)

  START
  call MPI_Comm_split(W, mod(rank, 2), rank, half, e)
  call pass(half, 0, 2, 1, 11)
  call MPI_Intercomm_create(half, 0, W, 1 - mod(rank, 2), 5, across, e)
  call pass(across, 0, 3, 1, 12)
  call between_groups()
  call MPI_Intercomm_merge(across, mod(rank, 2) == 1, made, e)
  call pass(made, 3, 2, 1, 15)
  call MPI_Comm_free(across, e)

  if (mod(rank, 2) == 0) then
    call MPI_Comm_dup(half, made, e)
    call pass(made, 2, 0, 0, 13)
    call MPI_Comm_disconnect(made, e)
  end if
  call MPI_Comm_split(W, merge(MPI_UNDEFINED, 0, rank == 0), -rank, made, e)
  call pass(made, 3, 1, 2, 14)
  call MPI_Comm_group(W, all, e)
  call MPI_Group_incl(all, 2, [2, 1], pair, e)
  call MPI_Comm_create(W, pair, made, e)
  call pass(made, 2, 1, 1, 16)
  if (rank == 1 .or. rank == 2) call MPI_Comm_create_group(W, pair, 0, made, e)
  call pass(made, 1, 2, 0, 17)
  call MPI_Comm_idup(W, made, request, e); WAIT
  call pass(made, 1, 0, 0, 18)
  call MPI_Comm_dup_with_info(W, MPI_INFO_NULL, made, e)
  call pass(made, 1, 3, 3, 19)
  call MPI_Comm_split_type(W, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, made, e)
  call pass(made, 0, 1, 2, 20)
  call MPI_Sendrecv_replace(out, 1, MPI_BYTE, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, e)
  call MPI_Finalize(e)

contains

  subroutine pass(comm, from, to, peer, bytes)
    HANDLE(MPI_Comm) :: comm
    integer :: from, to, peer, bytes
    if (rank == from) call MPI_Send(out, bytes, MPI_BYTE, peer, 0, comm, e)
    if (rank == to) call MPI_Recv(in, 64, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE, e)
  end subroutine

  subroutine between_groups()
    integer :: root, places(2) = [0, 16], sizes(2) = [5, 6], own(2)
    root = merge(1, merge(MPI_ROOT, MPI_PROC_NULL, rank == 2), mod(rank, 2) == 1)
    own = 5 + rank / 2
    call MPI_Bcast(out, 1, MPI_BYTE, root, across, e)
    call MPI_Gather(out, 2, MPI_BYTE, in, 2, MPI_BYTE, root, across, e)
    call MPI_Allreduce(out, in, 3, MPI_BYTE, MPI_BOR, across, e)
    call MPI_Allgather(out, 4, MPI_BYTE, in, 4, MPI_BYTE, across, e)
    call MPI_Scatterv(out, sizes, places, MPI_BYTE, in, own(1), MPI_BYTE, root, across, e)
    call MPI_Alltoallv(out, sizes, places, MPI_BYTE, in, own, places, MPI_BYTE, across, e)
  end subroutine
end program
