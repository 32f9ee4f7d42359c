// The table of collective algorithms.
#include "replay/mpi/collectives/schedule.h"

#include <array>

#include "replay/mpi/collectives/binomial.h"
#include "replay/mpi/collectives/direct.h"
#include "replay/mpi/collectives/doubling.h"
#include "replay/mpi/collectives/ring.h"

namespace foretrace::collectives {
namespace {

using enum Collective;

// Making a communicator takes an agreement on its id, which is one small Allreduce.
bool agreement(const Call& call, uint32_t number, Round& round) {
  return recursive_doubling({call.ranks, call.self, 0, sizeof(int32_t)}, number, round);
}

constexpr auto kAlgorithms = std::to_array<Algorithm>({
    {kBarrier, "dissemination", dissemination},
    {kBarrier, "recursive-doubling", recursive_doubling},
    {kBarrier, "binomial", reduce_then_broadcast},
    {kBcast, "binomial", binomial_outwards<Payload::kOneBlock>},
    {kBcast, "linear", linear_outwards},
    {kReduce, "binomial", binomial_inwards<Payload::kOneBlock>},
    {kReduce, "linear", linear_inwards},
    {kGather, "binomial", binomial_inwards<Payload::kSubtree>},
    {kGather, "linear", linear_inwards},
    {kGatherv, "linear", linear_inwards},
    {kScatter, "binomial", binomial_outwards<Payload::kSubtree>},
    {kScatter, "linear", linear_outwards},
    {kScatterv, "linear", linear_outwards},
    {kAllreduce, "recursive-doubling", recursive_doubling},
    {kAllreduce, "binomial", reduce_then_broadcast},
    {kAllreduce, "ring", ring_allreduce},
    {kAllgather, "bruck", bruck_allgather},
    {kAllgather, "ring", ring},
    {kAllgather, "all-at-once", all_at_once},
    {kAllgatherv, "bruck", bruck_allgather},
    {kAllgatherv, "ring", ring},
    {kAlltoall, "pairwise", pairwise},
    {kAlltoall, "all-at-once", all_at_once},
    {kAlltoallv, "pairwise", pairwise},
    {kAlltoallv, "all-at-once", all_at_once},
    {kAlltoallw, "pairwise", pairwise},
    {kAlltoallw, "all-at-once", all_at_once},
    {kReduceScatter, "pairwise", pairwise},
    {kReduceScatter, "ring", ring},
    {kReduceScatterBlock, "pairwise", pairwise},
    {kReduceScatterBlock, "ring", ring},
    {kScan, "recursive-doubling", doubling_scan},
    {kExscan, "recursive-doubling", doubling_scan},
    {kCreate, "recursive-doubling", agreement},
});

}  // namespace

std::span<const Algorithm> algorithms() { return kAlgorithms; }

Schedule find_schedule(Collective collective, std::string_view name) {
  for (const Algorithm& algorithm : kAlgorithms) {
    if (algorithm.collective == collective && (name.empty() || algorithm.name == name)) {
      return algorithm.schedule;
    }
  }
  fail(name_of(collective), " has no algorithm named ", name);
}

}  // namespace foretrace::collectives
