#include "tracer/pmpi/clock_alignment.h"

#include <sched.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "base/error.h"
#include "tracer/runtime/clock.h"

namespace foretrace::pmpi {
namespace {

using runtime::now_ns;

constexpr int kRoundTrips = 16;
constexpr uint64_t kPatienceNs = 120'000'000'000;

bool is_on_one_node(int ranks) {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) {
    if (const char* local = std::getenv(name)) return std::to_string(ranks) == local;
  }
  const char* nodes = std::getenv("SLURM_STEP_NUM_NODES");
  return ranks == 1 || (nodes != nullptr && std::string(nodes) == "1");
}

// A rank without the recorder would never join, and the job would hang.
MPI_Comm gather_everyone() {
  MPI_Comm everyone = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Comm_idup(MPI_COMM_WORLD, &everyone, &request);
  const uint64_t deadline = now_ns() + kPatienceNs;
  for (int done = 0; done == 0; sched_yield()) {
    PMPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (now_ns() < deadline) continue;
    static_cast<void>(
        std::fputs("foretrace: some ranks run without the recorder. The launcher must pass "
                   "LD_PRELOAD and the FORETRACE_ variables on to every node.\n",
                   stderr));
    PMPI_Abort(MPI_COMM_WORLD, 1);
  }
  return everyone;
}

// Cristian's method: rank 0 read its clock halfway through the fastest round trip.
std::string ask_for_time(MPI_Comm nodes) {
  uint64_t fastest = std::numeric_limits<uint64_t>::max();
  std::string fields;
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    uint64_t theirs = 0;
    const uint64_t asked = now_ns();
    PMPI_Sendrecv(nullptr, 0, MPI_BYTE, 0, 0, &theirs, 1, MPI_UINT64_T, 0, 0, nodes,
                  MPI_STATUS_IGNORE);
    const uint64_t took = now_ns() - asked;
    if (took >= fastest) continue;
    fastest = took;
    const uint64_t ours = asked + took / 2;
    fields = concat(R"("clock":[)", ours, ",", static_cast<int64_t>(theirs - ours), "]");
  }
  return fields;
}

void tell_time(MPI_Comm nodes, int node) {
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    PMPI_Recv(nullptr, 0, MPI_BYTE, node, 0, nodes, MPI_STATUS_IGNORE);
    const uint64_t time = now_ns();
    PMPI_Send(&time, 1, MPI_UINT64_T, node, 0, nodes);
  }
}

}  // namespace

std::vector<std::string> ClockAlignment::start() {
  int ranks = 0;
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (is_on_one_node(ranks)) return {};
  everyone_ = gather_everyone();
  MPI_Comm node = MPI_COMM_NULL;
  int place = 0;
  PMPI_Comm_split_type(everyone_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  PMPI_Comm_rank(node, &place);
  PMPI_Comm_free(&node);
  PMPI_Comm_split(everyone_, place == 0 ? 0 : MPI_UNDEFINED, 0, &first_of_nodes_);
  std::vector<std::string> fields = measure();
  // Or the nodes would start in the order that they were served.
  PMPI_Barrier(everyone_);
  return fields;
}

std::vector<std::string> ClockAlignment::finish() {
  if (everyone_ == MPI_COMM_NULL) return {};
  std::vector<std::string> fields = measure();
  if (first_of_nodes_ != MPI_COMM_NULL) PMPI_Comm_free(&first_of_nodes_);
  PMPI_Comm_free(&everyone_);
  return fields;
}

std::vector<std::string> ClockAlignment::measure() {
  if (first_of_nodes_ == MPI_COMM_NULL) return {};
  int self = 0;
  int nodes = 0;
  PMPI_Comm_rank(first_of_nodes_, &self);
  PMPI_Comm_size(first_of_nodes_, &nodes);
  if (self > 0) return {ask_for_time(first_of_nodes_)};
  for (int node = 1; node < nodes; ++node) tell_time(first_of_nodes_, node);
  return {};
}

}  // namespace foretrace::pmpi
