// Gives each communicator an id, and logs its members so that ranks need not agree on ids.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "tracer/runtime/part.h"

namespace foretrace::pmpi {

struct Communicator {
  uint32_t id;
  uint32_t rank;
  uint32_t ranks;
  bool is_inter;
};

class Communicators {
 public:
  explicit Communicators(runtime::Part& part);

  // Defines the communicator if no wrapper saw it being made.
  Communicator find(MPI_Comm handle);
  // `like` has the new one's members; it differs only for MPI_Comm_idup, whose result is not
  // usable yet.
  void add(MPI_Comm handle, MPI_Comm like, std::optional<uint32_t> parent);
  void forget(MPI_Comm handle);

 private:
  Communicator define(MPI_Comm handle, const char* name, std::optional<uint32_t> parent);

  runtime::Part& part_;
  Communicator world_;
  std::mutex mutex_;
  std::unordered_map<MPI_Comm, Communicator> known_;
};

}  // namespace foretrace::pmpi
