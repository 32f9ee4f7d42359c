program neighbours
#include "conformance.inc"
  HANDLE(MPI_Comm) :: grid, line, star, ring, back
  HANDLE(MPI_Datatype) :: t, types(3)
  HANDLE(MPI_Request) :: request
  character :: out(64), in(64)
  integer :: places(2) = [0, 16], sent(2) = [2, 3], received(2) = [3, 2], eight(3) = 8
  integer :: next(1), last(1), theirs(1)
  integer(MPI_ADDRESS_KIND) :: zero(3) = 0

  START
  t = MPI_BYTE
  types = t
  next = mod(rank + 1, 3)
  last = mod(rank + 2, 3)
  theirs = 5 + last

  call MPI_Cart_create(W, 2, [3, 1], [.false., .false.], .false., grid, e)
  call MPI_Cart_sub(grid, [.true., .false.], line, e)
  call MPI_Neighbor_allgather(out, 1, t, in, 1, t, line, e)
  call MPI_Ineighbor_allgather(out, 1, t, in, 1, t, line, request, e); WAIT
  call MPI_Neighbor_alltoallv(out, sent, places, t, in, received, places, t, line, e)
  call MPI_Ineighbor_alltoallv(out, sent, places, t, in, received, places, t, line, request, e)
  WAIT

  call MPI_Graph_create(W, 3, [2, 3, 4], [1, 2, 0, 0], .false., star, e)
  call MPI_Neighbor_alltoall(out, 4, t, in, 4, t, star, e)
  call MPI_Ineighbor_alltoall(out, 4, t, in, 4, t, star, request, e); WAIT

  call MPI_Dist_graph_create_adjacent(W, 1, last, [1], 1, next, [1], MPI_INFO_NULL, .false., &
                                      ring, e)
  call MPI_Neighbor_allgatherv(out, 5 + rank, t, in, theirs, places, t, ring, e)
  call MPI_Ineighbor_allgatherv(out, 5 + rank, t, in, theirs, places, t, ring, request, e); WAIT
  call MPI_Dist_graph_create(W, 1, [rank], [1], last, [1], MPI_INFO_NULL, .false., back, e)
  call MPI_Neighbor_alltoallw(out, eight, zero, types, in, eight, zero, types, back, e)
  call MPI_Ineighbor_alltoallw(out, eight, zero, types, in, eight, zero, types, back, request, e)
  WAIT
  call MPI_Finalize(e)
end program
