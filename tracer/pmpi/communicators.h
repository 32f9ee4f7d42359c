// Gives each communicator an id, and logs its members so that ranks need not agree on ids.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracer/pmpi/handles.h"

namespace foretrace::pmpi {

struct Communicator {
  uint32_t id = 0;
  uint32_t rank = 0;
  uint32_t ranks = 0;
  uint32_t remote_ranks = 0;  // 0 unless it is an inter-communicator
  // It has members that were spawned, or belong to another job. It then has no id.
  bool leaves_job = false;
  // Of its topology, in the order of a neighbourhood collective's blocks.
  std::vector<int> sources, destinations;
};

class Communicators {
 public:
  // They exist only after MPI_Init, which a program with sessions need not call.
  void add_predefined();

  // Defines the communicator if no wrapper saw it being made.
  const Communicator& find(MPI_Comm handle) {
    if (handle == MPI_COMM_WORLD && world_.ranks > 0) return world_;
    const Communicator* known = known_.find(handle);
    return known != nullptr ? *known : add(handle, handle, std::nullopt);
  }
  // `like` has the new one's members; it differs only for MPI_Comm_idup, whose result is not
  // usable yet.
  const Communicator& add(MPI_Comm handle, MPI_Comm like, std::optional<uint32_t> parent);
  void forget(MPI_Comm handle) { known_.forget(handle); }

 private:
  Communicator world_;
  Handles<MPI_Comm, Communicator> known_;
};

inline const Communicator& communicator(MPI_Comm handle) {
  return the<Communicators>().find(handle);
}

// The group's world ranks as JSON, or nothing if some member has none.
std::optional<std::string> describe_members(MPI_Group group);

}  // namespace foretrace::pmpi
