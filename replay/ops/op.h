// The operations that every input becomes.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>

#include "replay/support/units.h"

namespace foretrace {

enum class OpKind : uint8_t {
  kPause,
  kSend,
  kReceive,
  kWait,
  kCollective,
  kAccess,       // one-sided; its request is complete when the origin's buffers are
  kAcknowledge,  // the request that the access just before it is complete at its target
  kLock,
};

// The last two are for all ranks of a window, and their peer is its first.
enum class LockStep : uint8_t { kShared, kExclusive, kRelease, kAll, kReleaseAll };

inline bool releases(LockStep step) {
  return step == LockStep::kRelease || step == LockStep::kReleaseAll;
}

// What a receive or a probe left open.
enum class Wildcard : uint8_t { kNone, kSource, kSourceAndTag };

// Whether a call would find the same on another machine.
enum class Chance : uint8_t {
  kNone,
  kAny,      // a Waitany, or a poll that ends a loop of them
  kLoneTest  // a poll after work, which might as well have found nothing
};

inline constexpr Rank kNoRank = ~Rank{};

enum class SendMode : uint8_t { kStandard, kSynchronous, kBuffered };

// What a pause does with the buffer of a communicator's Bsends, or with that of the process.
enum class BufferStep : uint8_t { kNone, kAttach, kFlush, kDetach };
inline constexpr uint32_t kWholeProcess = ~uint32_t{};

// The operation that a collective combines with: one of MPI's, or the program's own.
enum class Reduction : uint8_t { kBuiltIn, kCommutative, kOrdered };

// The first are in the order of OTF2's codes. From kCreate on, they are barriers or the like inside
// calls that the program does not think of as collectives.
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
  kNeighborAllgather,
  kNeighborAllgatherv,
  kNeighborAlltoall,
  kNeighborAlltoallv,
  kNeighborAlltoallw,
  kCreate,
  kFence,
  kFile,
};

inline constexpr auto kCollectiveNames = std::to_array<std::string_view>({"barrier",
                                                                          "bcast",
                                                                          "gather",
                                                                          "gatherv",
                                                                          "scatter",
                                                                          "scatterv",
                                                                          "allgather",
                                                                          "allgatherv",
                                                                          "alltoall",
                                                                          "alltoallv",
                                                                          "alltoallw",
                                                                          "allreduce",
                                                                          "reduce",
                                                                          "reduce_scatter",
                                                                          "scan",
                                                                          "exscan",
                                                                          "reduce_scatter_block",
                                                                          "neighbor_allgather",
                                                                          "neighbor_allgatherv",
                                                                          "neighbor_alltoall",
                                                                          "neighbor_alltoallv",
                                                                          "neighbor_alltoallw",
                                                                          "create",
                                                                          "fence",
                                                                          "file"});

inline std::string_view name_of(Collective collective) {
  return kCollectiveNames.at(static_cast<size_t>(collective));
}

inline bool is_neighbourhood(Collective collective) {
  return collective >= Collective::kNeighborAllgather && collective < Collective::kCreate;
}

inline bool has_root(Collective collective) {
  return collective == Collective::kReduce ||
         (collective >= Collective::kBcast && collective <= Collective::kScatterv);
}

// The block that a collective has for, or from, each of `count` positions.
struct PeerBytes {
  bool incoming = false;
  uint32_t first = 0;
  uint32_t count = 0;
  Bytes bytes = 0;

  static auto fields(auto& self) {
    return std::tie(self.incoming, self.first, self.count, self.bytes);
  }
  bool operator==(const PeerBytes&) const = default;
};

// Who waits for an operation.
enum class Completion : uint8_t {
  kInCall,    // the call that starts it
  kNever,     // nobody: its request was freed
  kInStream,  // a later kWait of this stream, through a slot that is then free again
  kInRank,    // a kWait of another thread, through a slot that is unique in the rank
};

// How a compute interval uses the cores.
struct Load {
  static constexpr uint32_t kOneCore = 1000;

  // The mean of its rank's running threads, in thousandths. Less than one core means that it sleeps
  // for the rest. 0 if nothing is known of sleep or of other threads.
  uint32_t permille = 0;
  // It ends when the clock says so, however fast it runs.
  bool follows_clock = false;
};

// An MPI call is one or more operations.
struct Op {
  OpKind kind = OpKind::kPause;
  bool starts_call = false;
  // The stream now waits for all that it has started in this call. A call's last operation does.
  bool blocks = false;
  // A send or receive that synchronises a window, and is not one of the application's messages.
  bool is_control = false;
  // A receive that only waits until its message could be received.
  bool is_probe = false;
  Wildcard wildcard = Wildcard::kNone;
  // A pause that writes `bytes` to a file, or reads `fetched`.
  bool is_file = false;
  Chance chance = Chance::kNone;  // with starts_call
  bool has_peers = false;
  bool is_in_place = false;  // of a collective
  Reduction reduction = Reduction::kBuiltIn;
  LockStep lock = LockStep::kShared;
  SendMode mode = SendMode::kStandard;
  BufferStep buffer = BufferStep::kNone;
  Collective collective = Collective::kBarrier;
  Completion completion = Completion::kInCall;
  uint32_t slot = 0;

  // With starts_call: the compute interval that the call ends, and which call it is.
  Time compute{};
  Time accelerated{};  // the part of it in which an accelerator was busy
  Time core_wait{};    // what it lasted besides when recorded, for want of a core
  Load load = {};
  uint32_t call = 0;
  uint32_t polls = 0;  // that found nothing, and did not wait for a message

  // Messages match on sender, receiver, communicator, tag and sequence; collectives on
  // communicator and sequence. Sources count the sequence, so that matching never depends on the
  // order in which the replay runs the streams.
  uint32_t communicator = 0;
  uint32_t peer = 0;  // a world rank; for a collective, the root's position or kNoRank
  uint32_t tag = 0;
  uint32_t sequence = 0;
  uint32_t position = 0;  // this rank's own, in a collective's communicator
  Bytes bytes = 0;        // for a collective, one rank's block

  Bytes fetched = 0;  // by an access
  // With has_peers: in order, without overlap. Valid until the source's next operation.
  std::span<const PeerBytes> peers;

  // Time inside a call that no model covers. A pause with a request is a flush, the end of a thread
  // that another joins, or stands for a request that is left out.
  Time pause{};
};

inline bool carries_bytes(const Op& op) {
  return op.kind == OpKind::kSend || op.kind == OpKind::kCollective || op.kind == OpKind::kAccess;
}

}  // namespace foretrace
