// Recovers one rank's block from the sizes that Score-P records for a collective: it counts as if
// every rank sent straight to every recipient, itself too unless MPI_IN_PLACE was used.
#pragma once

#include <algorithm>
#include <cstdint>

#include "replay/ops/op.h"

namespace foretrace::otf2 {

struct RecordedSizes {
  Bytes sent;
  Bytes received;
  uint64_t position;
  uint64_t ranks;
  bool is_root;
};

// Whether the sizes alone cannot tell if MPI_IN_PLACE was used.
inline bool hides_in_place(Collective collective) {
  using enum Collective;
  return collective == kAllreduce || collective == kAllgather || collective == kAlltoall ||
         collective == kReduceScatterBlock;
}

// Whether each peer has a size of its own, where the trace has only the total.
inline bool is_uneven(Collective collective) {
  using enum Collective;
  return collective == kScatterv || collective == kAllgatherv || collective == kAlltoallv ||
         collective == kAlltoallw || collective == kReduceScatter;
}

// Between two groups. `sizes.ranks` is the size of the other one.
inline Bytes block_between_groups(Collective collective, const RecordedSizes& sizes) {
  using enum Collective;
  if (collective == kReduceScatter || collective == kReduceScatterBlock) return sizes.sent;
  if (!has_root(collective)) return sizes.sent / sizes.ranks;
  const Bytes moved = std::max(sizes.sent, sizes.received);
  return sizes.is_root ? moved / sizes.ranks : moved;
}

// Whether a root's sizes leave out its own block.
inline bool is_root_in_place(Collective collective, const RecordedSizes& sizes) {
  return has_root(collective) && sizes.is_root && (sizes.sent == 0) != (sizes.received == 0);
}

// The block that this rank sends in each step, as far as its own sizes show it.
inline Bytes block_size(Collective collective, const RecordedSizes& sizes) {
  using enum Collective;
  const uint64_t others = std::max<uint64_t>(sizes.ranks - 1, 1);
  // `all` holds this rank's own block unless that is 0, which is how MPI_IN_PLACE shows.
  const auto mean_of_others = [&](Bytes all, Bytes own) {
    return (all - std::min(all, own)) / others;
  };
  if (collective == kScatterv) return mean_of_others(sizes.sent, sizes.received);
  if (collective == kReduceScatter) return mean_of_others(sizes.sent, sizes.received / sizes.ranks);
  if (collective == kAllgatherv) return sizes.received / sizes.ranks;
  switch (collective) {
    case kBcast:
      return sizes.received != 0 ? sizes.received : sizes.sent / sizes.ranks;
    case kReduce:
    case kGather:
    case kGatherv:
      return sizes.is_root && sizes.sent == 0 ? sizes.received / others : sizes.sent;
    case kScatter:
      return sizes.is_root && sizes.received == 0 ? sizes.sent / others : sizes.received;
    case kAlltoallv:
    case kAlltoallw:
      return sizes.sent / sizes.ranks;
    case kScan:
    case kExscan: {
      // A Scan counts the rank itself on both sides, and an Exscan or an in-place Scan on neither.
      const Bytes both = sizes.sent + sizes.received;
      const bool counts_itself =
          collective == kScan && sizes.received != 0 &&
          sizes.sent * (sizes.position + 1) == sizes.received * (sizes.ranks - sizes.position);
      return both / (counts_itself ? sizes.ranks + 1 : others);
    }
    case kBarrier:
    case kCreate:
      return 0;
    default:
      const bool in_place = sizes.sent % sizes.ranks != 0 && sizes.sent % others == 0;
      return sizes.sent / (in_place ? others : sizes.ranks);
  }
}

}  // namespace foretrace::otf2
