// The built-in collective algorithms.
#include "replay/mpi/collectives/schedule.h"

#include "replay/mpi/collectives/between_groups.h"
#include "replay/mpi/collectives/binomial.h"
#include "replay/mpi/collectives/butterfly.h"
#include "replay/mpi/collectives/direct.h"
#include "replay/mpi/collectives/doubling.h"
#include "replay/mpi/collectives/in_place.h"
#include "replay/mpi/collectives/network_coded.h"
#include "replay/mpi/collectives/ring.h"
#include "replay/mpi/collectives/segments.h"
#include "replay/mpi/collectives/trees.h"
#include "replay/mpi/collectives/two_level.h"

namespace foretrace::collectives {
namespace {

using enum Collective;

constexpr const Schedule& kReduceThenBcast = kInTurn<kBinomialReduce, kBinomialBcast>;
constexpr const Schedule& kStar = kInTurn<kTreeReduce<Star>, kTreeBcast<Star>>;
constexpr const Schedule& kAnyDoubling =
    kWhere<is_power_of_two, kDoublingAllgather, kBruckAllgather>;
constexpr const Schedule& kAnyExchange = kWhere<is_even, kNeighbourExchange, kRingAllgather>;
constexpr const Schedule& kGatherThenBcast = kInTurn<kBinomialGather, kOfAllBlocks<kBinomialBcast>>;
constexpr const Schedule& kReduceThenScatter =
    kInTurn<kOfAllBlocks<kBinomialReduce>, kLinearScatter>;

template <const Schedule& Inside, const Schedule& Across>
constexpr const Schedule& kTwoLevel =
    kInTurn<kInTurn<kInsideNodes<Inside>, kAmongLeaders<Across>>, kInsideNodes<kBinomialBcast>>;

// The steps inside a node of MPICH and the libraries derived from it. They pass a vector through
// shared memory in cells of 8 KiB.
constexpr Bytes kCell = 8192;
constexpr const Schedule& kSharedReduce = kInsideNodes<kInSegments<kTreeReduce<Heap<4>>, kCell>>;
constexpr const Schedule& kSharedRelease = kInsideNodes<kInSegments<kSharedBcast, kCell>>;
template <const Schedule& Across>
constexpr const Schedule& kSharedAllreduce =
    kInTurn<kInTurn<kSharedReduce, kAmongLeaders<Across>>, kSharedRelease>;
constexpr const Schedule& kScatterThenDoubling = kInTurn<kBinomialScatter, kAnyDoubling>;

// Cray MPICH 8 broadcasts inside a node through cells of 256 B, along a tree of radix 4.
constexpr const Schedule& kCellBcast = kInSegments<kTreeBcast<Heap<4>>, 256, 128>;

// Open MPI's `han` pipelines segments of 64 KiB through both levels.
constexpr Bytes kHanSegment = 65536;
constexpr const Schedule& kTwoLevelBcast =
    kInTurn<kAmongLeaders<kBinomialBcast>, kInsideNodes<kBinomialBcast>>;
constexpr const Schedule& kTwoLevelReduce =
    kInTurn<kInsideNodes<kBinomialReduce>, kAmongLeaders<kBinomialReduce>>;
constexpr const Schedule& kHanBcast = kInSegments<kTwoLevelBcast, kHanSegment>;
constexpr const Schedule& kHanReduce = kInSegments<kTwoLevelReduce, kHanSegment>;

template <const Schedule& Bcast>
constexpr const Schedule& kTwoLevelAllgather =
    kOnEqualNodes<kLeadersAllgather<kBinomialGather, kAnyDoubling, Bcast>, kAnyDoubling>;

const Registration<Algorithm> kAlgorithms{
    {{kBarrier}, "dissemination", &kDissemination},
    {{kBarrier}, "recursive-doubling", &kRecursiveDoubling},
    {{kBarrier}, "binomial", &kReduceThenBcast},
    {{kBarrier}, "linear", &kStar},
    {{kBarrier}, "two-level", &kTwoLevel<kDissemination, kDissemination>},
    {{kBarrier}, "shared-memory", &kSharedAllreduce<kDissemination>},
    {{kBcast}, "binomial", &kBinomialBcast},
    {{kBcast}, "binary", &kTreeBcast<Heap<2>>},
    {{kBcast}, "knomial", &kTreeBcast<Knomial<4>>},
    {{kBcast}, "chain", &kTreeBcast<Heap<1>>},
    {{kBcast}, "linear", &kTreeBcast<Star>},
    {{kBcast}, "scatter-allgather", &kScatterThenDoubling},
    {{kBcast}, "scatter-ring", &kInTurn<kBinomialScatter, kRingAllgather>},
    {{kBcast}, "segmented-chain", &kInSegments<kTreeBcast<Heap<1>>, kCell>},
    {{kBcast}, "segmented-binary", &kInSegments<kTreeBcast<Heap<2>>, 1024>},
    {{kBcast}, "two-level", &kTwoLevelBcast},
    {{kBcast}, "segmented-two-level", &kHanBcast},
    {{kBcast}, "shared-memory", &kInTurn<kAmongLeaders<kBinomialBcast>, kSharedRelease>},
    {{kBcast},
     "shared-memory-knomial",
     &kInTurn<kAmongLeaders<kTreeBcast<Knomial<4>>>, kSharedRelease>},
    {{kBcast},
     "shared-memory-scatter",
     &kInTurn<kAmongLeaders<kScatterThenDoubling>, kSharedRelease>},
    {{kReduce}, "binomial", &kBinomialReduce},
    {{kReduce}, "binary", &kTreeReduce<Heap<2>>},
    {{kReduce}, "chain", &kTreeReduce<Heap<1>>},
    {{kReduce}, "linear", &kTreeReduce<Star>},
    {{kReduce}, "rabenseifner", &kRabenseifnerReduce},
    {{kReduce}, "segmented-binomial", &kInSegments<kBinomialReduce, 1024>},
    {{kReduce}, "two-level", &kTwoLevelReduce},
    {{kReduce}, "segmented-two-level", &kHanReduce},
    {{kReduce}, "shared-memory", &kInTurn<kSharedReduce, kAmongLeaders<kBinomialReduce>>},
    {{kReduce},
     "shared-memory-rabenseifner",
     &kInTurn<kSharedReduce, kAmongLeaders<kRabenseifnerReduce>>},
    {{kAllreduce}, "recursive-doubling", &kRecursiveDoubling},
    {{kAllreduce}, "rabenseifner", &kRabenseifnerAllreduce},
    {{kAllreduce}, "ring", &kInTurn<kRingReduceScatter, kRingAllgather>},
    {{kAllreduce}, "binomial", &kReduceThenBcast},
    {{kAllreduce}, "linear", &kStar},
    {{kAllreduce}, "two-level", &kTwoLevel<kBinomialReduce, kRecursiveDoubling>},
    {{kAllreduce}, "segmented-two-level", &kInTurn<kHanReduce, kHanBcast>},
    {{kAllreduce}, "shared-memory", &kSharedAllreduce<kRecursiveDoubling>},
    {{kAllreduce}, "shared-memory-rabenseifner", &kSharedAllreduce<kRabenseifnerAllreduce>},
    {{kGather}, "binomial", &kBinomialGather},
    {{kGather, kGatherv}, "linear", &kLinearGather},
    {{kScatter}, "binomial", &kBinomialScatter},
    {{kScatter, kScatterv}, "linear", &kLinearScatter},
    {{kAllgather, kAllgatherv}, "bruck", &kBruckAllgather},
    {{kAllgather, kAllgatherv}, "recursive-doubling", &kAnyDoubling},
    {{kAllgather, kAllgatherv}, "ring", &kRingAllgather},
    {{kAllgather, kAllgatherv}, "neighbor-exchange", &kAnyExchange},
    {{kAllgather, kAllgatherv}, "binomial", &kGatherThenBcast},
    {{kAllgather, kAllgatherv}, "all-at-once", &kAllAtOnce<pairwise_allgather>},
    {{kAllgather, kAllgatherv}, "two-level", &kTwoLevelAllgather<kBinomialBcast>},
    {{kAllgather, kAllgatherv}, "shared-memory", &kTwoLevelAllgather<kSharedBcast>},
    {{kAllgather, kAllgatherv}, "shared-cells", &kTwoLevelAllgather<kCellBcast>},
    {{kAllgather, kAllgatherv}, "tree", &kTreeAllgather},
    {{kAllgather, kAllgatherv}, "network-coded", &kCodedAllgather},
    {{kAlltoall, kAlltoallv, kAlltoallw}, "pairwise", &kPairwiseAlltoall},
    {{kAlltoall, kAlltoallv, kAlltoallw}, "all-at-once", &kAllAtOnce<pairwise_alltoall>},
    {{kAlltoall, kAlltoallv, kAlltoallw}, "batches-of-8", &kBatchedAlltoall<8>},
    {{kAlltoall, kAlltoallv, kAlltoallw}, "batches-of-32", &kBatchedAlltoall<32>},
    {{kAlltoall},
     "pairwise-exchange",
     &kWhere<is_power_of_two, kExchangingAlltoall, kPairwiseAlltoall>},
    {{kAlltoall}, "bruck", &kBruckAlltoall},
    {{kAlltoall, kAlltoallv, kAlltoallw}, "sendrecv-replace", &kSendrecvReplace},
    {{kAlltoall, kAlltoallv, kAlltoallw}, "both-ways", &kBothWays},
    {{kReduceScatter, kReduceScatterBlock}, "recursive-halving", &kRecursiveHalving},
    {{kReduceScatter, kReduceScatterBlock}, "pairwise", &kPairwiseReduceScatter},
    {{kReduceScatter, kReduceScatterBlock}, "ring", &kRingReduceScatter},
    {{kReduceScatter, kReduceScatterBlock}, "binomial", &kReduceThenScatter},
    {{kScan, kExscan}, "recursive-doubling", &kDoublingScan},
    {{kScan, kExscan}, "chain", &kChainScan},
};

constexpr const Schedule& kReduceAndSwap =
    kInTurn<kInsideGroup<kBinomialReduce, everywhere>, kSwapVectors>;

const Schedule* between_groups(Collective collective) {
  switch (collective) {
    case kBcast:
      return &kInTurn<kWithRoot<Way::kFromRoot, false>, kInsideGroup<kBinomialBcast, faces_root>>;
    case kReduce:
      return &kInTurn<kInsideGroup<kBinomialReduce, faces_root>, kWithRoot<Way::kToRoot, false>>;
    case kScatter:
    case kScatterv:
      return &kWithRoot<Way::kFromRoot, true>;
    case kGather:
    case kGatherv:
      return &kWithRoot<Way::kToRoot, true>;
    case kAllreduce:
      return &kInTurn<kReduceAndSwap, kInsideGroup<kBinomialBcast, everywhere>>;
    case kReduceScatter:
    case kReduceScatterBlock:
      return &kInTurn<kReduceAndSwap, kInsideGroup<kLinearScatter, everywhere>>;
    case kAllgather:
    case kAllgatherv:
      return &kAllgatherAcross;
    case kAlltoall:
    case kAlltoallv:
    case kAlltoallw:
      return &kAlltoallAcross;
    default:
      return &kDissemination;
  }
}

}  // namespace

const Schedule& find_schedule(Collective collective, std::string_view name) {
  for (const Algorithm& algorithm : registry<Algorithm>()) {
    if (algorithm.collectives.contains(collective) && algorithm.name == name)
      return *algorithm.schedule;
  }
  fail(name_of(collective), " has no algorithm named ", name);
}

const Schedule* only_schedule(Collective collective, bool is_between_groups) {
  if (collective == kCreate) return &kRecursiveDoubling;
  if (is_neighbourhood(collective)) return &kWithNeighbours;
  return is_between_groups ? between_groups(collective) : nullptr;
}

}  // namespace foretrace::collectives
