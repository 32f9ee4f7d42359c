// Every way to write and to read a file, on two ranks. The nth of each moves n bytes.
#include "conformance.h"

int main(void) {
  const int rank = start();
  char data[64] = {0};
  MPI_File file;
  MPI_Request request;
  MPI_Offset size = 0;
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_File_open(MPI_COMM_WORLD, "data.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
  MPI_File_set_size(file, 512);
  MPI_File_preallocate(file, 1024);
  MPI_File_set_info(file, info);
  MPI_File_set_atomicity(file, 0);
  MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", info);
  MPI_File_write(file, data, 1, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iwrite(file, data, 2, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_write_all(file, data, 3, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iwrite_all(file, data, 4, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_write_all_begin(file, data, 5, MPI_BYTE);
  MPI_File_write_all_end(file, data, MPI_STATUS_IGNORE);
  MPI_File_write_at(file, 0, data, 6, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iwrite_at(file, 0, data, 7, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_write_at_all(file, 0, data, 8, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iwrite_at_all(file, 0, data, 9, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_write_at_all_begin(file, 0, data, 10, MPI_BYTE);
  MPI_File_write_at_all_end(file, data, MPI_STATUS_IGNORE);
  MPI_File_write_shared(file, data, 11, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iwrite_shared(file, data, 12, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_write_ordered(file, data, 13, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_write_ordered_begin(file, data, 14, MPI_BYTE);
  MPI_File_write_ordered_end(file, data, MPI_STATUS_IGNORE);

  MPI_File_sync(file);
  MPI_File_seek(file, 0, MPI_SEEK_SET);
  MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
  MPI_File_read(file, data, 1, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iread(file, data, 2, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_read_all(file, data, 3, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iread_all(file, data, 4, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_read_all_begin(file, data, 5, MPI_BYTE);
  MPI_File_read_all_end(file, data, MPI_STATUS_IGNORE);
  MPI_File_read_at(file, 0, data, 6, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iread_at(file, 0, data, 7, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_read_at_all(file, 0, data, 8, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iread_at_all(file, 0, data, 9, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_read_at_all_begin(file, 0, data, 10, MPI_BYTE);
  MPI_File_read_at_all_end(file, data, MPI_STATUS_IGNORE);
  MPI_File_read_shared(file, data, 11, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_iread_shared(file, data, 12, MPI_BYTE, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_read_ordered(file, data, 13, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_read_ordered_begin(file, data, 14, MPI_BYTE);
  MPI_File_read_ordered_end(file, data, MPI_STATUS_IGNORE);

  MPI_File_get_position_shared(file, &size);
  MPI_File_get_size(file, &size);
  check(size == 1024);
  MPI_File_close(&file);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) check(MPI_File_delete("data.bin", info) == MPI_SUCCESS);
  return MPI_Finalize();
}
