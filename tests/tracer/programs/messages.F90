program messages
#include "conformance.inc"
  character :: out(64), in(64, 4), attached(4096)
  HANDLE(MPI_Request) :: requests(4)
  HANDLE(MPI_Datatype) :: gapped
  HANDLE(MPI_Message) :: message
  STATUS(status)
  BASE_ADDRESS :: buffer
  integer :: other, round, index, indices(2), count
  logical :: done

  START
  other = 1 - rank
  if (rank == 0) call sender()
  if (rank == 1) call receiver()
  call MPI_Sendrecv_replace(out, 10, MPI_BYTE, other, 10, other, 10, W, MPI_STATUS_IGNORE, e)
  call MPI_Sendrecv(out, 15, MPI_BYTE, other, 15, in(:, 1), 64, MPI_BYTE, other, 15, W, &
                    MPI_STATUS_IGNORE, e)
  call MPI_Finalize(e)

contains

  subroutine sender()
    call MPI_Buffer_attach(attached, 4096, e)
    call MPI_Send(out, 1, MPI_BYTE, 1, 1, W, e)
    call MPI_Ssend(out, 2, MPI_BYTE, 1, 2, W, e)
    call MPI_Bsend(out, 3, MPI_BYTE, 1, 3, W, e)
    call MPI_Send(out, 9, MPI_BYTE, MPI_PROC_NULL, 9, W, e)

    call MPI_Barrier(W, e)
    call MPI_Isend(out, 4, MPI_BYTE, 1, 4, W, requests(1), e)
    call MPI_Irsend(out, 5, MPI_BYTE, 1, 5, W, requests(2), e)
    call MPI_Isend(out, 9, MPI_BYTE, MPI_PROC_NULL, 9, W, requests(3), e)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, e)

    call MPI_Ssend_init(out, 6, MPI_BYTE, 1, 6, W, requests(1), e)
    do round = 1, 2
      call MPI_Start(requests(1), e)
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
    end do
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
    call MPI_Request_free(requests(1), e)

    call MPI_Barrier(W, e)
    call MPI_Rsend(out, 7, MPI_BYTE, 1, 7, W, e)
    call MPI_Issend(out, 8, MPI_BYTE, 1, 8, W, requests(1), e)
    call MPI_Request_free(requests(1), e)
    call MPI_Send_init(out, 11, MPI_BYTE, 1, 11, W, requests(1), e)
    call MPI_Bsend_init(out, 12, MPI_BYTE, 1, 12, W, requests(2), e)
    call MPI_Rsend_init(out, 13, MPI_BYTE, 1, 13, W, requests(3), e)
    call MPI_Startall(3, requests, e)
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, e)
    call MPI_Type_vector(7, 2, 4, MPI_BYTE, gapped, e)
    call MPI_Type_commit(gapped, e)
    call MPI_Ibsend(out, 1, gapped, 1, 14, W, requests(1), e)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
    call MPI_Type_free(gapped, e)
    call MPI_Buffer_detach(buffer, count, e)
  end subroutine

  subroutine receiver()
    call MPI_Recv(in(:, 1), 64, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, W, MPI_STATUS_IGNORE, e)
    call MPI_Probe(0, 2, W, status, e)
    call MPI_Recv(in(:, 1), 64, MPI_BYTE, 0, 2, W, status, e)
    CHECK(TAG_OF(status) == 2)
    call MPI_Mprobe(0, 3, W, message, MPI_STATUS_IGNORE, e)
    call MPI_Mrecv(in(:, 1), 64, MPI_BYTE, message, MPI_STATUS_IGNORE, e)

    call MPI_Irecv(in(:, 1), 64, MPI_BYTE, 0, 4, W, requests(1), e)
    call MPI_Irecv(in(:, 2), 64, MPI_BYTE, MPI_ANY_SOURCE, 5, W, requests(2), e)
    call MPI_Testany(2, requests, index, done, MPI_STATUS_IGNORE, e)
    CHECK(.not. done)
    call MPI_Barrier(W, e)
    call MPI_Waitany(1, requests, index, MPI_STATUS_IGNORE, e)
    call MPI_Waitsome(2, requests, count, indices, MPI_STATUSES_IGNORE, e)
    CHECK(count == 1)

    call MPI_Recv_init(in(:, 1), 64, MPI_BYTE, 0, 6, W, requests(1), e)
    do round = 1, 2
      call MPI_Startall(1, requests, e)
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
    end do
    call MPI_Request_free(requests(1), e)

    call MPI_Irecv(in(:, 1), 64, MPI_BYTE, 0, 99, W, requests(1), e)
    call MPI_Cancel(requests(1), e)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)

    call MPI_Irecv(in(:, 1), 64, MPI_BYTE, 0, 7, W, requests(1), e)
    call MPI_Irecv(in(:, 2), 64, MPI_BYTE, 0, 11, W, requests(2), e)
    call MPI_Irecv(in(:, 3), 64, MPI_BYTE, 0, 12, W, requests(3), e)
    call MPI_Irecv(in(:, 4), 64, MPI_BYTE, 0, 13, W, requests(4), e)
    call MPI_Barrier(W, e)
    do
      call MPI_Test(requests(1), done, MPI_STATUS_IGNORE, e)
      if (done) exit
    end do
    do
      call MPI_Iprobe(0, 8, W, done, MPI_STATUS_IGNORE, e)
      if (done) exit
    end do
    call MPI_Recv(in(:, 1), 64, MPI_BYTE, 0, 8, W, MPI_STATUS_IGNORE, e)
    do
      call MPI_Testsome(1, requests(2:2), count, indices, MPI_STATUSES_IGNORE, e)
      if (count == 1) exit
    end do
    if (indices(1) /= 1) print *, 'Testsome gave the index', indices(1)
    do
      call MPI_Testall(2, requests(3:4), done, MPI_STATUSES_IGNORE, e)
      if (done) exit
    end do
    do
      call MPI_Improbe(0, 14, W, done, message, MPI_STATUS_IGNORE, e)
      if (done) exit
    end do
    call MPI_Imrecv(in(:, 1), 64, MPI_BYTE, message, requests(1), e)
    do
      call MPI_Request_get_status(requests(1), done, status, e)
      if (done) exit
    end do
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
  end subroutine
end program
