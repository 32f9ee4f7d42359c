! Each collective, blocking and non-blocking, with OWN as the buffer that may be MPI_IN_PLACE.
  call MPI_Barrier(W, e)
  call MPI_Ibarrier(W, request, e); WAIT
  call MPI_Bcast(mine, 1, t, 1, W, e)
  call MPI_Ibcast(mine, 1, t, 1, W, request, e); WAIT
  if (rank == 1) then
    call MPI_Reduce(OWN, all, 1, t, MPI_SUM, 1, W, e)
    call MPI_Ireduce(OWN, all, 1, t, MPI_SUM, 1, W, request, e); WAIT
    call MPI_Gather(OWN, 1, t, all, 1, t, 1, W, e)
    call MPI_Igather(OWN, 1, t, all, 1, t, 1, W, request, e); WAIT
    call MPI_Gatherv(OWN, rank + 1, t, all, counts, places, t, 1, W, e)
    call MPI_Igatherv(OWN, rank + 1, t, all, counts, places, t, 1, W, request, e); WAIT
    call MPI_Scatter(all, 1, t, OWN, 1, t, 1, W, e)
    call MPI_Iscatter(all, 1, t, OWN, 1, t, 1, W, request, e); WAIT
    call MPI_Scatterv(all, counts, places, t, OWN, rank + 1, t, 1, W, e)
    call MPI_Iscatterv(all, counts, places, t, OWN, rank + 1, t, 1, W, request, e); WAIT
  else
    call MPI_Reduce(mine, all, 1, t, MPI_SUM, 1, W, e)
    call MPI_Ireduce(mine, all, 1, t, MPI_SUM, 1, W, request, e); WAIT
    call MPI_Gather(mine, 1, t, all, 1, t, 1, W, e)
    call MPI_Igather(mine, 1, t, all, 1, t, 1, W, request, e); WAIT
    call MPI_Gatherv(mine, rank + 1, t, all, counts, places, t, 1, W, e)
    call MPI_Igatherv(mine, rank + 1, t, all, counts, places, t, 1, W, request, e); WAIT
    call MPI_Scatter(all, 1, t, mine, 1, t, 1, W, e)
    call MPI_Iscatter(all, 1, t, mine, 1, t, 1, W, request, e); WAIT
    call MPI_Scatterv(all, counts, places, t, mine, rank + 1, t, 1, W, e)
    call MPI_Iscatterv(all, counts, places, t, mine, rank + 1, t, 1, W, request, e); WAIT
  end if
  call MPI_Allreduce(OWN, all, 1, t, MPI_SUM, W, e)
  call MPI_Iallreduce(OWN, all, 1, t, MPI_SUM, W, request, e); WAIT
  call MPI_Allgather(OWN, 1, t, all, 1, t, W, e)
  call MPI_Iallgather(OWN, 1, t, all, 1, t, W, request, e); WAIT
  call MPI_Allgatherv(OWN, rank + 1, t, all, counts, places, t, W, e)
  call MPI_Iallgatherv(OWN, rank + 1, t, all, counts, places, t, W, request, e); WAIT
  call MPI_Alltoall(OWN, 1, t, all, 1, t, W, e)
  call MPI_Ialltoall(OWN, 1, t, all, 1, t, W, request, e); WAIT
  call MPI_Alltoallv(OWN, sums, places, t, all, sums, places, t, W, e)
  call MPI_Ialltoallv(OWN, sums, places, t, all, sums, places, t, W, request, e); WAIT
  call MPI_Alltoallw(OWN, sums, offsets, types, all, sums, offsets, types, W, e)
  call MPI_Ialltoallw(OWN, sums, offsets, types, all, sums, offsets, types, W, request, e); WAIT
  call MPI_Reduce_scatter(OWN, all, counts, t, MPI_SUM, W, e)
  call MPI_Ireduce_scatter(OWN, all, counts, t, MPI_SUM, W, request, e); WAIT
  call MPI_Reduce_scatter_block(OWN, all, 1, t, MPI_SUM, W, e)
  call MPI_Ireduce_scatter_block(OWN, all, 1, t, MPI_SUM, W, request, e); WAIT
  call MPI_Scan(OWN, all, 1, t, MPI_SUM, W, e)
  call MPI_Iscan(OWN, all, 1, t, MPI_SUM, W, request, e); WAIT
  call MPI_Exscan(OWN, all, 1, t, MPI_SUM, W, e)
  call MPI_Iexscan(OWN, all, 1, t, MPI_SUM, W, request, e); WAIT
