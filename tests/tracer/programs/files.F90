program files
#include "conformance.inc"
  integer, parameter :: O = MPI_OFFSET_KIND
  character :: data(64) = ' '
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Request) :: request
  HANDLE(MPI_Info) :: info
  integer(O) :: size

  START
  call MPI_Info_create(info, e)
  call MPI_File_open(W, 'data.bin', MPI_MODE_CREATE + MPI_MODE_RDWR, info, file, e)
  call MPI_File_set_size(file, 512_O, e)
  call MPI_File_preallocate(file, 1024_O, e)
  call MPI_File_set_info(file, info, e)
  call MPI_File_set_atomicity(file, .false., e)
  call MPI_File_set_view(file, 0_O, MPI_BYTE, MPI_BYTE, 'native', info, e)
  call MPI_File_write(file, data, 1, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iwrite(file, data, 2, MPI_BYTE, request, e); WAIT
  call MPI_File_write_all(file, data, 3, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iwrite_all(file, data, 4, MPI_BYTE, request, e); WAIT
  call MPI_File_write_all_begin(file, data, 5, MPI_BYTE, e)
  call MPI_File_write_all_end(file, data, MPI_STATUS_IGNORE, e)
  call MPI_File_write_at(file, 0_O, data, 6, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iwrite_at(file, 0_O, data, 7, MPI_BYTE, request, e); WAIT
  call MPI_File_write_at_all(file, 0_O, data, 8, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iwrite_at_all(file, 0_O, data, 9, MPI_BYTE, request, e); WAIT
  call MPI_File_write_at_all_begin(file, 0_O, data, 10, MPI_BYTE, e)
  call MPI_File_write_at_all_end(file, data, MPI_STATUS_IGNORE, e)
  call MPI_File_write_shared(file, data, 11, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iwrite_shared(file, data, 12, MPI_BYTE, request, e); WAIT
  call MPI_File_write_ordered(file, data, 13, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_write_ordered_begin(file, data, 14, MPI_BYTE, e)
  call MPI_File_write_ordered_end(file, data, MPI_STATUS_IGNORE, e)

  call MPI_File_sync(file, e)
  call MPI_File_seek(file, 0_O, MPI_SEEK_SET, e)
  call MPI_File_seek_shared(file, 0_O, MPI_SEEK_SET, e)
  call MPI_File_read(file, data, 1, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iread(file, data, 2, MPI_BYTE, request, e); WAIT
  call MPI_File_read_all(file, data, 3, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iread_all(file, data, 4, MPI_BYTE, request, e); WAIT
  call MPI_File_read_all_begin(file, data, 5, MPI_BYTE, e)
  call MPI_File_read_all_end(file, data, MPI_STATUS_IGNORE, e)
  call MPI_File_read_at(file, 0_O, data, 6, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iread_at(file, 0_O, data, 7, MPI_BYTE, request, e); WAIT
  call MPI_File_read_at_all(file, 0_O, data, 8, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iread_at_all(file, 0_O, data, 9, MPI_BYTE, request, e); WAIT
  call MPI_File_read_at_all_begin(file, 0_O, data, 10, MPI_BYTE, e)
  call MPI_File_read_at_all_end(file, data, MPI_STATUS_IGNORE, e)
  call MPI_File_read_shared(file, data, 11, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_iread_shared(file, data, 12, MPI_BYTE, request, e); WAIT
  call MPI_File_read_ordered(file, data, 13, MPI_BYTE, MPI_STATUS_IGNORE, e)
  call MPI_File_read_ordered_begin(file, data, 14, MPI_BYTE, e)
  call MPI_File_read_ordered_end(file, data, MPI_STATUS_IGNORE, e)

  call MPI_File_get_position_shared(file, size, e)
  call MPI_File_get_size(file, size, e)
  CHECK(size == 1024)
  call MPI_File_close(file, e)
  call MPI_Barrier(W, e)
  if (rank == 0) call MPI_File_delete('data.bin', info, e)
  CHECK(e == MPI_SUCCESS)
  call MPI_Finalize(e)
end program
