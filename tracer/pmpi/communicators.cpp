#include "tracer/pmpi/communicators.h"

#include <algorithm>
#include <numeric>

#include "tracer/format/json_text.h"
#include "tracer/pmpi/world.h"
#include "tracer/runtime/process.h"

namespace foretrace::pmpi {
namespace {

std::optional<std::string> members(int (*group_of)(MPI_Comm, MPI_Group*), MPI_Comm handle) {
  MPI_Group group = MPI_GROUP_NULL;
  group_of(handle, &group);
  std::optional<std::string> text = describe_members(group);
  PMPI_Group_free(&group);
  return text;
}

void find_neighbours(MPI_Comm handle, Communicator& into) {
  int topology = MPI_UNDEFINED;
  int count = 0;
  PMPI_Topo_test(handle, &topology);
  if (topology == MPI_CART) {
    PMPI_Cartdim_get(handle, &count);
    into.sources.resize(2 * static_cast<size_t>(count));
    for (size_t at = 0; at < into.sources.size(); at += 2) {
      PMPI_Cart_shift(handle, static_cast<int>(at / 2), 1, &into.sources[at],
                      &into.sources[at + 1]);
    }
    into.destinations = into.sources;
  } else if (topology == MPI_GRAPH) {
    PMPI_Graph_neighbors_count(handle, static_cast<int>(into.rank), &count);
    into.sources.resize(static_cast<size_t>(count));
    if (count > 0) {
      PMPI_Graph_neighbors(handle, static_cast<int>(into.rank), count, into.sources.data());
    }
    into.destinations = into.sources;
  } else if (topology == MPI_DIST_GRAPH) {
    int outgoing = 0;
    int weighted = 0;
    PMPI_Dist_graph_neighbors_count(handle, &count, &outgoing, &weighted);
    // MPI refuses a null array even where it is empty.
    std::vector<int> weights(static_cast<size_t>(count + outgoing) + 1);
    into.sources = into.destinations = weights;
    PMPI_Dist_graph_neighbors(handle, count, into.sources.data(), weights.data(), outgoing,
                              into.destinations.data(), weights.data() + count);
    into.sources.resize(static_cast<size_t>(count));
    into.destinations.resize(static_cast<size_t>(outgoing));
  }
}

Communicator define(MPI_Comm handle, const char* name, std::optional<uint32_t> parent) {
  int rank = 0;
  int ranks = 0;
  int remote_ranks = 0;
  int is_inter = 0;
  PMPI_Comm_rank(handle, &rank);
  PMPI_Comm_size(handle, &ranks);
  PMPI_Comm_test_inter(handle, &is_inter);
  if (is_inter != 0) PMPI_Comm_remote_size(handle, &remote_ranks);
  Communicator made{0, static_cast<uint32_t>(rank), static_cast<uint32_t>(ranks),
                    static_cast<uint32_t>(remote_ranks)};
  const auto local = members(PMPI_Comm_group, handle);
  const auto remote = is_inter != 0 ? members(PMPI_Comm_remote_group, handle) : local;
  made.leaves_job = !local || !remote;
  if (!local || !remote) return made;

  std::string fields = concat(R"("communicator":)", json_string(name), R"(,"members":)", *local);
  if (is_inter != 0) fields += R"(,"remote":)" + *remote;
  if (parent) fields += concat(R"(,"parent":)", *parent);
  made.id = runtime::Process::started()->part().define(runtime::Definition::kCommunicator, fields);
  if (is_inter == 0) find_neighbours(handle, made);
  return made;
}

}  // namespace

// Runs of [first, count, step] keep the usual groups small at any scale.
std::optional<std::string> describe_members(MPI_Group group) {
  MPI_Group world = the<World>().group();
  int size = 0;
  PMPI_Group_size(group, &size);
  std::vector<int> local(static_cast<size_t>(size));
  std::iota(local.begin(), local.end(), 0);
  std::vector<int> ranks = local;
  if (group != world && size > 0) {
    PMPI_Group_translate_ranks(group, size, local.data(), world, ranks.data());
  }
  PMPI_Group_free(&world);
  if (std::ranges::find(ranks, MPI_UNDEFINED) != ranks.end()) return std::nullopt;

  std::string runs;
  for (size_t first = 0, end = 0; first < ranks.size(); first = end) {
    end = first + 1;
    const int step = end < ranks.size() ? ranks[end] - ranks[first] : 1;
    while (end < ranks.size() && ranks[end] - ranks[end - 1] == step) ++end;
    json_append(runs, concat("[", ranks[first], ",", end - first, ",", step, "]"));
  }
  return "[" + runs + "]";
}

void Communicators::add_predefined() {
  world_ = define(MPI_COMM_WORLD, "MPI_COMM_WORLD", std::nullopt);
  known_.add(MPI_COMM_SELF, define(MPI_COMM_SELF, "MPI_COMM_SELF", std::nullopt));
}

const Communicator& Communicators::add(MPI_Comm handle, MPI_Comm like,
                                       std::optional<uint32_t> parent) {
  return known_.add(handle, define(like, "", parent));
}

}  // namespace foretrace::pmpi
