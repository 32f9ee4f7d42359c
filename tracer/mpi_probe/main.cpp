// Measures an MPI library between two ranks of one node, between two nodes, and among all ranks.
//
// Usage: mpi-probe ROUNDS SECONDS. The probe stops at whichever limit it reaches first.
#include <cstdlib>
#include <deque>
#include <map>

#include "tracer/format/crowding.h"
#include "tracer/format/host.h"
#include "tracer/mpi_probe/pair.h"

namespace foretrace::mpi_probe {
namespace {

// Times the first round trip between rank 0 and `partner`, which may have to set up a connection
// and so must precede all other messages. The partner only replies, as most ranks do in a program's
// first collective. No barrier is needed, because ranks leave MPI_Init together.
double first_exchange(int partner) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != 0 && rank != partner) return 0;
  const double start_s = now_s();
  if (rank == 0) MPI_Send(nullptr, 0, MPI_BYTE, partner, 0, MPI_COMM_WORLD);
  MPI_Recv(nullptr, 0, MPI_BYTE, partner - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank != 0) MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  return now_s() - start_s;
}

struct Layout {
  int rank = 0;
  // For each rank, the lowest rank on the same node.
  std::vector<int> nodes;

  Layout() {
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    int lowest = rank;
    MPI_Bcast(&lowest, 1, MPI_INT, 0, node);
    nodes.resize(ranks);
    MPI_Allgather(&lowest, 1, MPI_INT, nodes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  }

  [[nodiscard]] std::vector<int> ranks_on(int node) const {
    std::vector<int> found;
    for (size_t each = 0; each < nodes.size(); ++each) {
      if (nodes[each] == node) found.push_back(static_cast<int>(each));
    }
    return found;
  }

  // Returns a team of the first `pairs` ranks of `leaders` and the first `pairs` ranks of
  // `partners`.
  [[nodiscard]] Team team(const std::string& name, std::vector<int> leaders,
                          const std::vector<int>& partners, size_t pairs) const {
    leaders.resize(pairs);
    leaders.insert(leaders.end(), partners.begin(), partners.begin() + static_cast<long>(pairs));
    const auto own = std::ranges::find(leaders, rank);
    return {name, own != leaders.end(), static_cast<int>(own - leaders.begin())};
  }
};

// A transport, inside a node or between two nodes. `pair` measures it with two ranks, and `all`
// with as many pairs as can use it at once.
struct Transport {
  Pair pair;
  Team all;

  void measure() {
    pair.measure();
    wait_for_world();
    if (all.is_member()) {
      const auto bytes = static_cast<int>(all.agreed(pair.largest(), MPI_MAX));
      const double exchange_s = all.time([&] { all.exchange(bytes); });
      all.report("all_pairs_bytes_per_s", all.ranks / 2, 1.0 * bytes * all.ranks / exchange_s);
      all.report("all_pairs_stream", all.ranks / 2, back_to_back(all, sizeof(double)));
    }
    wait_for_world();
  }
};

std::deque<Transport> find_transports(const Layout& layout) {
  std::deque<Transport> transports;
  const auto add = [&](const char* name, const std::vector<int>& leaders,
                       const std::vector<int>& partners) {
    const size_t pairs = std::min(leaders.size(), partners.size());
    if (pairs == 0) return;
    Team all = layout.team(name, leaders, partners, pairs);
    transports.push_back({Pair(layout.team(name, leaders, partners, 1)), std::move(all)});
    wait_for_world();
  };
  const std::vector<int> first = layout.ranks_on(0);
  std::vector<int> even;
  std::vector<int> odd;
  for (size_t nth = 0; nth < first.size(); ++nth) (nth % 2 == 0 ? even : odd).push_back(first[nth]);
  add("inside", even, odd);
  const auto other = std::ranges::find_if(layout.nodes, [](int node) { return node != 0; });
  if (other != layout.nodes.end()) add("between", first, layout.ranks_on(*other));
  return transports;
}

void measure_collectives(Team& world, const Pair& slowest) {
  const auto most = static_cast<int>(world.agreed(slowest.largest(), MPI_MAX)) / world.ranks;
  void* const in = world.in.data();
  void* const out = world.out.data();
  MPI_Comm comm = world.comm;
  for (int bytes = 8; bytes <= most; bytes *= 8) {
    const double pause_s = world.agreed(slowest.rest_s(bytes * (world.ranks - 1)), MPI_MAX);
    world.report("rest", bytes, pause_s);
    const auto measure = [&](const char* name, int blocks, const auto& call) {
      world.report(name, bytes, world.time([&] {
        world.compute(pause_s, bytes * blocks);
        call();
      }));
    };
    if (bytes == 8) measure("barrier", 0, [&] { MPI_Barrier(comm); });
    measure("allreduce", 1, [&] { MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, comm); });
    measure("allgather", world.ranks,
            [&] { MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, comm); });
    measure("alltoall", world.ranks,
            [&] { MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, comm); });
    measure("bcast", 1, [&] { MPI_Bcast(world.rank == 0 ? out : in, bytes, MPI_BYTE, 0, comm); });
  }
}

// Measures the local work of collectives on each rank: copying and reducing a buffer.
void measure_arithmetic(Team& world) {
  void* const in = world.in.data();
  void* const out = world.out.data();
  for (int bytes = 16; bytes <= kLargestMessage; bytes *= 4) {
    world.report("copy", bytes, world.time([&] {
      MPI_Sendrecv(out, bytes, MPI_BYTE, 0, 0, in, bytes, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                   MPI_STATUS_IGNORE);
    }));
    // The buffers are zeroed, because their bytes would otherwise be denormal doubles, which are
    // slow.
    std::memset(out, 0, bytes);
    std::memset(in, 0, bytes);
    world.report("reduce", bytes,
                 world.time([&] { MPI_Reduce_local(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM); }));
  }
}

void describe(const Layout& layout) {
  std::vector<char> library(MPI_MAX_LIBRARY_VERSION_STRING + 1);
  int length = 0;
  MPI_Get_library_version(library.data(), &length);
  std::string nodes = "nodes";
  for (const int node : layout.nodes) nodes += " " + std::to_string(node);
  say(nodes);
  say("host " + host::describe());
  say("library " + std::string(library.data(), std::strcspn(library.data(), ",\n")));
}

void run(double rounds, double most_s) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  // With any usual placement, one of rank 1 and the last rank is near rank 0, and the other is far.
  std::map<int, double> first_s;
  for (const int partner : std::set{1, ranks - 1}) {
    if (ranks > 1) first_s[partner] = first_exchange(partner);
  }
  const Layout layout;
  if (layout.rank == 0) describe(layout);
  if (ranks < 2) return;
  std::deque<Transport> transports = find_transports(layout);
  Team world("world", true, layout.rank);
  for (const auto& [partner, seconds] : first_s) world.report("first_exchange", partner, seconds);
  const host::Crowding crowding;
  const double start_s = now_s();
  for (int round = 0;; ++round) {
    const double done = std::max(round / rounds, world.agreed(now_s() - start_s, MPI_MAX) / most_s);
    if (done >= 1) break;
    if (layout.rank == 0) say("percent " + std::to_string(static_cast<int>(100 * done)));
    for (Transport& transport : transports) transport.measure();
    measure_collectives(world, transports.back().pair);
    measure_arithmetic(world);
  }
  world.report("waited_for_cpu", 0, world.agreed(crowding.share(), MPI_MAX));
  if (layout.rank == 0) say("done");
}

}  // namespace
}  // namespace foretrace::mpi_probe

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc == 3)
    foretrace::mpi_probe::run(std::strtod(argv[1], nullptr), std::strtod(argv[2], nullptr));
  MPI_Finalize();
}
