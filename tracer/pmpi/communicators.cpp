#include "tracer/pmpi/communicators.h"

#include <numeric>
#include <string>
#include <vector>

#include "tracer/format/json_text.h"

namespace foretrace::pmpi {
namespace {

// World ranks as [first, count, step] runs, which keeps the usual groups small at any scale.
// A process outside MPI_COMM_WORLD is -1.
std::string members(int (*group_of)(MPI_Comm, MPI_Group*), MPI_Comm handle) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  group_of(handle, &group);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  int size = 0;
  PMPI_Group_size(group, &size);
  std::vector<int> local(static_cast<size_t>(size));
  std::iota(local.begin(), local.end(), 0);
  std::vector<int> ranks = local;
  if (handle != MPI_COMM_WORLD) {
    PMPI_Group_translate_ranks(group, size, local.data(), world, ranks.data());
  }
  PMPI_Group_free(&group);
  PMPI_Group_free(&world);
  for (int& rank : ranks) rank = rank == MPI_UNDEFINED ? -1 : rank;

  std::string runs;
  for (size_t first = 0, end = 0; first < ranks.size(); first = end) {
    end = first + 1;
    const int step = end < ranks.size() ? ranks[end] - ranks[first] : 1;
    while (end < ranks.size() && ranks[end] - ranks[end - 1] == step) ++end;
    json_append(runs, concat("[", ranks[first], ",", end - first, ",", step, "]"));
  }
  return "[" + runs + "]";
}

}  // namespace

Communicators::Communicators(runtime::Part& part)
    : part_(part), world_(define(MPI_COMM_WORLD, "MPI_COMM_WORLD", std::nullopt)) {
  known_[MPI_COMM_SELF] = define(MPI_COMM_SELF, "MPI_COMM_SELF", std::nullopt);
  part.log(concat(R"("rank":)", world_.rank, R"(,"ranks":)", world_.ranks));
}

Communicator Communicators::define(MPI_Comm handle, const char* name,
                                   std::optional<uint32_t> parent) {
  int rank = 0;
  int ranks = 0;
  int is_inter = 0;
  PMPI_Comm_rank(handle, &rank);
  PMPI_Comm_size(handle, &ranks);
  PMPI_Comm_test_inter(handle, &is_inter);
  std::string fields = concat(R"("communicator":)", json_string(name), R"(,"members":)",
                              members(PMPI_Comm_group, handle));
  if (is_inter != 0) fields += R"(,"remote":)" + members(PMPI_Comm_remote_group, handle);
  if (parent) fields += concat(R"(,"parent":)", *parent);
  return {part_.define(runtime::Definition::kCommunicator, fields), static_cast<uint32_t>(rank),
          static_cast<uint32_t>(ranks), is_inter != 0};
}

Communicator Communicators::find(MPI_Comm handle) {
  if (handle == MPI_COMM_WORLD) return world_;
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = known_.try_emplace(handle);
  if (added) entry->second = define(handle, "", std::nullopt);
  return entry->second;
}

void Communicators::add(MPI_Comm handle, MPI_Comm like, std::optional<uint32_t> parent) {
  if (handle == MPI_COMM_NULL) return;
  const std::scoped_lock lock(mutex_);
  known_[handle] = define(like, "", parent);
}

void Communicators::forget(MPI_Comm handle) {
  const std::scoped_lock lock(mutex_);
  known_.erase(handle);
}

}  // namespace foretrace::pmpi
