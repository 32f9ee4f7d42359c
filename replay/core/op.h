// The operations that every input becomes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "replay/core/units.h"

namespace foretrace {

enum class OpKind : uint8_t { kPause, kSend, kReceive, kWait, kCollective };

enum class SendMode : uint8_t { kStandard, kSynchronous, kBuffered };

// In the order of OTF2's codes. kCreate is the making of a communicator.
enum class Collective : uint8_t {
  kBarrier,
  kBcast,
  kGather,
  kGatherv,
  kScatter,
  kScatterv,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,
  kAlltoallw,
  kAllreduce,
  kReduce,
  kReduceScatter,
  kScan,
  kExscan,
  kReduceScatterBlock,
  kCreate,
};

inline constexpr auto kCollectiveNames = std::to_array<std::string_view>(
    {"barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv",
     "alltoall", "alltoallv", "alltoallw", "allreduce", "reduce", "reduce_scatter", "scan",
     "exscan", "reduce_scatter_block", "create"});

inline std::string_view name_of(Collective collective) {
  return kCollectiveNames.at(static_cast<size_t>(collective));
}

// Who waits for an operation.
enum class Completion : uint8_t {
  kInCall,    // the call that starts it
  kNever,     // nobody: its request was freed
  kInStream,  // a later kWait of this stream, through a slot that is then free again
  kInRank,    // a kWait of another thread, through a slot that is unique in the rank
};

// An MPI call is one or more operations. It returns when those that it waits for are complete.
struct Op {
  OpKind kind = OpKind::kPause;
  bool starts_call = false;
  bool ends_call = false;
  SendMode mode = SendMode::kStandard;
  Collective collective = Collective::kBarrier;
  Completion completion = Completion::kInCall;
  uint32_t slot = 0;

  // With starts_call: the compute interval that the call ends, and which call it is.
  Time compute{};
  uint32_t call = 0;

  // Messages match on sender, receiver, communicator, tag and sequence; collectives on
  // communicator and sequence. Sources count the sequence, so that matching never depends on the
  // order in which the replay runs the streams.
  uint32_t communicator = 0;
  uint32_t peer = 0;  // a world rank; for a collective, the root's position
  uint32_t tag = 0;
  uint32_t sequence = 0;
  uint32_t position = 0;  // this rank's own, in a collective's communicator
  Bytes bytes = 0;        // for a collective, one rank's block

  Time pause{};  // time inside a call that no model covers
};

}  // namespace foretrace
