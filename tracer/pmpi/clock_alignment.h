// Measures how far each node's clock is from rank 0's, at the start and at the end of a run.
#pragma once

#include <mpi.h>

#include <string>
#include <vector>

namespace foretrace::pmpi {

// This is the only time that the recorder communicates. It does not unless all ranks take part.
class ClockAlignment {
 public:
  // These return fields for the log: one for each node's first rank, and none on a single node.
  std::vector<std::string> start(const char* parts, MPI_Group world, bool in_session);
  std::vector<std::string> finish();

 private:
  std::vector<std::string> measure();
  void release();

  MPI_Comm everyone_ = MPI_COMM_NULL;
  MPI_Comm first_of_nodes_ = MPI_COMM_NULL;
};

}  // namespace foretrace::pmpi
