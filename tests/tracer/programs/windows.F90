program windows
#include "conformance.inc"
  integer, parameter :: A = MPI_ADDRESS_KIND
  integer :: memory(64), out(16) = 0, in(16), round
  HANDLE(MPI_Win) :: win
  HANDLE(MPI_Datatype) :: t
  HANDLE(MPI_Group) :: all, other
  HANDLE(MPI_Request) :: requests(4)
  BASE_ADDRESS :: base
  logical :: done

  START
  t = MPI_INTEGER
  call MPI_Win_create(memory, 256_A, 4, MPI_INFO_NULL, W, win, e)
  call MPI_Win_free(win, e)
  call MPI_Win_create_dynamic(MPI_INFO_NULL, W, win, e)
  call MPI_Win_free(win, e)
  call MPI_Win_allocate_shared(8_A, 1, MPI_INFO_NULL, MPI_COMM_SELF, base, win, e)
  call MPI_Win_free(win, e)
  call MPI_Win_allocate(256_A, 4, MPI_INFO_NULL, W, base, win, e)
  call active_target()
  call MPI_Barrier(W, e)
  if (rank == 0) call passive_target()
  call MPI_Win_free(win, e)
  call MPI_Finalize(e)

contains

  subroutine active_target()
    call MPI_Comm_group(W, all, e)
    call MPI_Group_incl(all, 1, [1 - rank], other, e)
    call MPI_Win_fence(0, win, e)
    if (rank == 0) then
      call MPI_Put(out, 1, t, 1, 0_A, 1, t, win, e)
      call MPI_Get(in, 2, t, 1, 16_A, 2, t, win, e)
      call MPI_Put(out, 9, t, MPI_PROC_NULL, 0_A, 9, t, win, e)
    end if
    call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, e)
    do round = 0, 1
      if (rank == 0) then
        call MPI_Win_start(other, 0, win, e)
        call MPI_Accumulate(out, 3, t, 1, 0_A, 3, t, MPI_SUM, win, e)
        call MPI_Win_complete(win, e)
        cycle
      end if
      call MPI_Win_post(other, 0, win, e)
      done = round == 0
      if (done) call MPI_Win_wait(win, e)
      do while (.not. done)
        call MPI_Win_test(win, done, e)
      end do
    end do
  end subroutine

  subroutine passive_target()
    call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win, e)
    call MPI_Get_accumulate(out, 4, t, in, 4, t, 1, 0_A, 4, t, MPI_SUM, win, e)
    call MPI_Win_flush_local(1, win, e)
    call MPI_Fetch_and_op(out, in, t, 1, 8_A, MPI_NO_OP, win, e)
    call MPI_Win_flush(1, win, e)
    call MPI_Compare_and_swap(out, out(2:), in, t, 1, 9_A, win, e)
    call MPI_Win_unlock(1, win, e)

    call MPI_Win_lock_all(0, win, e)
    call MPI_Rput(out, 5, t, 1, 0_A, 5, t, win, requests(1), e)
    call MPI_Rget(in, 6, t, 1, 16_A, 6, t, win, requests(2), e)
    call MPI_Raccumulate(out, 7, t, 1, 32_A, 7, t, MPI_SUM, win, requests(3), e)
    call MPI_Rget_accumulate(out, 8, t, in(9:), 8, t, 1, 48_A, 8, t, MPI_SUM, win, requests(4), e)
    call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE, e)
    call MPI_Win_flush_local_all(win, e)
    call MPI_Win_flush_all(win, e)
    call MPI_Win_unlock_all(win, e)
  end subroutine
end program
