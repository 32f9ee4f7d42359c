// The operations into which every kind of job is translated. An MPI call is one or more operations.
// Each operation has a header that is common to all kinds, and a payload for its kind.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <variant>

#include "replay/support/assert.h"
#include "replay/support/packing.h"

namespace foretrace {

// A step in locking an RMA window. kAll and kReleaseAll apply to all ranks of the window, and their
// target is the window's first rank.
enum class LockStep : uint8_t { kShared, kExclusive, kRelease, kAll, kReleaseAll };

inline bool releases(LockStep step) {
  return step == LockStep::kRelease || step == LockStep::kReleaseAll;
}

// The wildcards of a receive or a probe: MPI_ANY_SOURCE, with or without MPI_ANY_TAG.
enum class Wildcard : uint8_t { kNone, kSource, kSourceAndTag };

// Whether a call's result depends on timing, and so might differ on another machine.
enum class Nondeterminism : uint8_t {
  kNone,
  kAny,      // a Waitany, or the successful poll that ends a polling loop
  kLoneTest  // a single poll after compute, which might as well have found nothing
};

inline constexpr Rank kNoRank = ~Rank{};

// MPI's send modes, and three that only what-if replays use: kAlwaysEager sends eagerly at any
// size, and kFree sends at no cost. WithSendModes turns kCombined into other modes.
enum class SendMode : uint8_t {
  kStandard,
  kSynchronous,
  kBuffered,
  kAlwaysEager,
  kFree,
  kCombined
};

// What a BufferOp does with the MPI_Bsend buffer of a communicator or of the whole process.
enum class BufferStep : uint8_t { kNone, kAttach, kFlush, kDetach };
inline constexpr uint32_t kWholeProcess = ~uint32_t{};

// The kind of a collective's reduction operator: predefined by MPI, user-defined and commutative,
// or user-defined and not commutative.
// kNarrow is a built-in operation on elements of under 8 bytes.
enum class Reduction : uint8_t { kBuiltIn, kCommutative, kOrdered, kNarrow };

// The kinds of collective. The first values follow the order of OTF2's codes. The values from
// kCreate on are the implicit synchronisation inside other calls: communicator creation, RMA fences
// and file calls.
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

inline constexpr auto kCollectiveNames = std::to_array<std::string_view>({
    "barrier",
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
    "file",
});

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

// The block size that a collective sends to (or, if `incoming`, receives from) each of `count`
// consecutive communicator ranks.
struct PeerBytes {
  bool incoming = false;
  uint32_t first = 0;
  uint32_t count = 0;
  Bytes bytes = 0;

  FORETRACE_FIELDS(incoming, first, count, bytes)
  bool operator==(const PeerBytes&) const = default;
};

// Which call waits for an operation to complete.
enum class Completion : uint8_t {
  kInCall,    // the call that starts the operation
  kNever,     // no call, because the request was freed
  kInThread,  // a later WaitOp of the same thread, after which the slot can be reused
  kInRank,    // a WaitOp of another thread, through a slot that is unique in the rank
};

// How a compute interval uses the cores.
struct Load {
  static constexpr uint32_t kOneCore = 1000;

  // The mean number of the rank's running threads, in thousandths. A value below kOneCore means
  // that the rank sleeps for the rest of the time. 0 means that nothing is known about sleep or
  // other threads.
  uint32_t permille = 0;
  // Whether the interval lasts a fixed wall-clock time, however fast the processor is.
  bool follows_clock = false;
  // The thread's time in the kernel and its page faults, as rates, which hold for any part too.
  uint8_t system_percent = 0;
  uint16_t faults_per_ms = 0;
};

// The time between two MPI calls.
struct ComputeInterval {
  Time time{};
  Time accelerated{};  // the part of `time` in which an accelerator was busy
  Time core_wait{};    // how long the recorded thread also waited for a core
  Load load = {};
  uint32_t pace_ns = 0;  // the time of the recorder's fixed loop on this core, or 0 if unknown

  [[nodiscard]] Time on_cpu() const { return time - accelerated; }
};

// Time inside a call that no model covers. A pause with a request either marks the end of a thread
// that another thread joins, or stands in for a request that the import left out.
struct PauseOp {
  Time duration{};

  FORETRACE_FIELDS(duration)
};

// Writes `bytes` to a file, or reads `fetched` bytes from it. On a machine without storage nodes,
// the operation is only a pause.
struct FileOp final : PauseOp {
  Bytes bytes = 0;
  Bytes fetched = 0;
  uint32_t way = 0;  // a motif's FileWay flags

  FORETRACE_FIELDS(duration, bytes, fetched, way)  // NOLINT(*-shadowing-*)
};

// Attaches, flushes or detaches a buffer for MPI_Bsend.
struct BufferOp final : PauseOp {
  BufferStep step = BufferStep::kNone;
  uint32_t communicator = kWholeProcess;

  FORETRACE_FIELDS(duration, step, communicator)  // NOLINT(*-shadowing-*)
};

inline uint64_t count_fragments(Bytes bytes, uint32_t fragment) {
  return (bytes + fragment / 2) / fragment;
}

// The fields that sends and receives share. A send matches the receive with the same two ranks,
// communicator, tag and sequence number. The job assigns the sequence numbers, so matching never
// depends on the order in which ranks are replayed.
struct MessageOp {
  uint32_t communicator = 0;
  Rank peer = 0;  // a world rank
  uint32_t tag = 0;
  uint32_t sequence = 0;
  bool is_control = false;  // true for RMA synchronisation, false for the application's messages
  // The mean bytes in one block of a buffer that is not contiguous, and otherwise 0. Unlike their
  // number, it still holds when an extrapolation scales the message.
  uint32_t fragment = 0;
};

struct SendOp final : MessageOp {
  Bytes bytes = 0;
  SendMode mode = SendMode::kStandard;

  FORETRACE_FIELDS(communicator, peer, tag, sequence, is_control, fragment, bytes, mode)
};

struct ReceiveOp final : MessageOp {
  Wildcard wildcard = Wildcard::kNone;
  bool is_probe = false;  // a probe only waits until the message could be received

  FORETRACE_FIELDS(communicator, peer, tag, sequence, is_control, fragment, wildcard, is_probe)
};

// Waits for the request that is stored in Op::slot.
struct WaitOp final {
  FORETRACE_FIELDS()
};

// One rank's call of a collective. The ranks' calls match by communicator and sequence number.
struct CollectiveOp final {
  Collective collective = Collective::kBarrier;
  Reduction reduction = Reduction::kBuiltIn;
  bool is_in_place = false;
  bool has_peers = false;
  SendMode mode = SendMode::kStandard;  // the mode of its messages; only what-if replays set it
  uint32_t communicator = 0;
  uint32_t sequence = 0;
  uint32_t position = 0;  // the caller's communicator rank
  uint32_t root = 0;      // a communicator rank, or kNoRank
  Bytes bytes = 0;        // one rank's block
  Bytes received = 0;  // the total received bytes that Score-P recorded; used only during an import
  // The per-peer sizes, if has_peers is set. They are sorted and do not overlap. The span is valid
  // until the job's next operation is read.
  std::span<const PeerBytes> peers = {};

  // Returns a key that identifies this collective call on all its ranks.
  [[nodiscard]] uint64_t instance() const { return uint64_t{communicator} << 32 | sequence; }
  [[nodiscard]] bool is_root() const { return root == position; }

  FORETRACE_FIELDS(collective, reduction, is_in_place, has_peers, communicator, sequence, position,
                   root, bytes)
};

// A put, get or accumulate. Its request completes when the origin's buffers may be reused.
struct AccessOp final {
  Rank target = 0;
  Bytes bytes = 0;
  Bytes fetched = 0;

  FORETRACE_FIELDS(target, bytes, fetched)
};

// Gives a request that completes when the preceding RMA access is complete at its target.
struct AcknowledgeOp final {
  FORETRACE_FIELDS()
};

struct LockOp final {
  uint32_t window = 0;
  Rank target = 0;
  LockStep step = LockStep::kShared;

  FORETRACE_FIELDS(window, target, step)
};

using OpPayload = std::variant<PauseOp, FileOp, BufferOp, SendOp, ReceiveOp, WaitOp, CollectiveOp,
                               AccessOp, AcknowledgeOp, LockOp>;
// The kinds of operation, in the order of OpPayload's alternatives.
enum class OpKind : uint8_t {
  kPause,
  kFile,
  kBuffer,
  kSend,
  kReceive,
  kWait,
  kCollective,
  kAccess,
  kAcknowledge,
  kLock
};

struct Op {
  OpPayload payload;
  bool starts_call = false;
  // Whether the thread now waits for everything that it has started in this call. This is always
  // true for a call's last operation.
  bool blocks = false;
  Completion completion = Completion::kInCall;
  // The fields below, except `slot`, are meaningful only if starts_call is set.
  Nondeterminism nondeterminism = Nondeterminism::kNone;
  uint32_t slot = 0;
  uint32_t call = 0;
  // The number of unsuccessful polls that the call is charged for. A polling loop that only waited
  // for a message counts as one poll.
  uint32_t polls = 0;
  ComputeInterval compute = {};  // the compute interval before the call

  [[nodiscard]] OpKind kind() const { return static_cast<OpKind>(payload.index()); }

  // Returns the payload if it is a `Kind` or derives from `Kind`, and null otherwise.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    if constexpr (std::is_same_v<Kind, MessageOp>) {
      if (const auto* send = as<SendOp>()) return send;
      return as<ReceiveOp>();
    } else if constexpr (std::is_same_v<Kind, PauseOp>) {
      if (const auto* pause = std::get_if<PauseOp>(&payload)) return pause;
      if (const auto* file = as<FileOp>()) return file;
      return as<BufferOp>();
    } else {
      return std::get_if<Kind>(&payload);
    }
  }
  template <class Kind>
  Kind* as() {
    return const_cast<Kind*>(std::as_const(*this).as<Kind>());
  }
  template <class Kind>
  [[nodiscard]] bool is() const {
    return as<Kind>() != nullptr;
  }
  [[nodiscard]] bool is_probe() const { return is<ReceiveOp>() && as<ReceiveOp>()->is_probe; }

  // Turns the operation into a zero-length pause without a request. It keeps its place in its call.
  void make_idle() {
    payload = PauseOp{};
    completion = Completion::kInCall;
  }

  // Replaces the payload with a default one of this kind, and calls `fill` on the new payload.
  template <size_t kIndex = 0>
  [[gnu::always_inline]] void emplace(size_t kind, const auto& fill) {
    if (kind == kIndex) return fill(payload.emplace<kIndex>());
    if constexpr (kIndex + 1 < std::variant_size_v<OpPayload>) emplace<kIndex + 1>(kind, fill);
  }

  FORETRACE_FIELDS(starts_call, blocks, completion, nondeterminism, slot, call, polls, compute.time)
};

}  // namespace foretrace
