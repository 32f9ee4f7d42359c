// The records of Wait, Test and Request_free, for requests of every kind.
#pragma once

#include "tracer/pmpi/call.h"
#include "tracer/pmpi/persistent.h"
#include "tracer/pmpi/requests.h"

namespace foretrace::pmpi {

// To be made before the real call, which overwrites the handles.
class Completions {
 public:
  Completions(Call& call, const MPI_Request* variables, int count);

  void one(int index, const MPI_Status& status);
  // `indices` null means the first `count`.
  void many(int count, const int* indices, const MPI_Status* statuses, int result);

  static void freeing(Call& call, const MPI_Request* variable);

 private:
  void complete(int index, const MPI_Status& status);

  Call& call_;
  const MPI_Request* variables_;
  bool leaves_job_ = false;
};

}  // namespace foretrace::pmpi
