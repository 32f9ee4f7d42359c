// The job's processes. A program knows them as MPI_COMM_WORLD, or through sessions, or both ways.
#pragma once

#include <mpi.h>

#include <mutex>
#include <vector>

namespace foretrace::pmpi {

class World {
 public:
  // From MPI_Init to MPI_Finalize.
  void set_initialised(bool is_initialised);
#ifdef MPI_SESSION_NULL
  void add(MPI_Session session);
  void remove(MPI_Session session);
#endif

  // Whether the program can still communicate.
  bool is_open();
  // Only while it is open. The caller frees the group.
  MPI_Group group();

 private:
  std::mutex mutex_;
  bool is_initialised_ = false;
#ifdef MPI_SESSION_NULL
  std::vector<MPI_Session> sessions_;
#endif
};

}  // namespace foretrace::pmpi
