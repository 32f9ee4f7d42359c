// The OTF2 attributes and parameters that a recording carries beyond what Score-P writes.
// docs/formats.md says where each occurs.
#pragma once

#include <otf2/OTF2_GeneralDefinitions.h>

#include <array>
#include <cstdint>

namespace foretrace::attributes {

// The ids of the attributes in a recording. Readers find attributes by name, not by id.
enum Id : uint8_t {
  kCallSite,
  kBlockBytes,
  kSendMode,
  kCompute,
  kPolls,
  kPollGaps,
  kCommunicator,
  kPeer,
  kPeers,
  kTag,
  kLevel,
  kOutsideJob,
  kSeveralSites,
  kKeepsTime,
  kInPlace,
  kCoreWait,
  kOtherThreads,
  kAsleep,
  kNeighbourhood,
  kReduction,
  kIsLocal,
  kWildcard,
  kBlocks,
  kSystem,
  kFaults,
  kPace,
};

enum class SendMode : uint8_t { kStandard, kSynchronous, kBuffered };
enum class Wildcard : uint8_t { kNone, kSource, kSourceAndTag };
// kNarrow is a built-in operation on elements of under 8 bytes.
enum class Reduction : uint8_t { kBuiltIn, kCommutative, kOrdered, kNarrow };

struct Definition {
  const char* name;
  const char* description;
  OTF2_Type type;
};

inline constexpr auto kDefinitions = std::to_array<Definition>({
    {"foretrace:call_site", "Where the program made this call", OTF2_TYPE_STRING},
    {"foretrace:block_bytes", "One rank's block in this collective", OTF2_TYPE_UINT64},
    {"foretrace:send_mode", "Of a persistent send: 1 synchronous, 2 buffered", OTF2_TYPE_UINT8},
    {"foretrace:compute_ns", "The work since the last call", OTF2_TYPE_UINT64},
    {"foretrace:polls", "The unsuccessful polls that this call stands for", OTF2_TYPE_UINT64},
    {"foretrace:poll_gaps_ns", "The time between those polls", OTF2_TYPE_UINT64},
    {"foretrace:communicator", "Of a probed or skipped message, or a buffer", OTF2_TYPE_COMM},
    {"foretrace:peer", "A rank in the communicator", OTF2_TYPE_UINT32},
    {"foretrace:peers", "How many consecutive ranks have this size", OTF2_TYPE_UINT32},
    {"foretrace:tag", "Of a probed or skipped message", OTF2_TYPE_UINT32},
    {"foretrace:level", "MPI_Pcontrol's argument, in two's complement", OTF2_TYPE_UINT32},
    {"foretrace:outside_job", "This call involves processes of another job", OTF2_TYPE_UINT8},
    {"foretrace:several_sites", "1 if the polls were made at several sites", OTF2_TYPE_UINT8},
    {"foretrace:keeps_time", "1 if no record says what this call did", OTF2_TYPE_UINT8},
    {"foretrace:in_place", "1 if the collective used MPI_IN_PLACE", OTF2_TYPE_UINT8},
    {"foretrace:core_wait_ns", "The wait for a core, before or in a call", OTF2_TYPE_UINT64},
    {"foretrace:other_threads_ns", "Other threads' work since the last call", OTF2_TYPE_UINT64},
    {"foretrace:asleep_ns", "The time asleep since the last call", OTF2_TYPE_UINT64},
    {"foretrace:neighbourhood", "1 if the collective is among neighbours", OTF2_TYPE_UINT8},
    {"foretrace:reduction", "The program's own: 1 commutative, 2 not; 3 short elements",
     OTF2_TYPE_UINT8},
    {"foretrace:is_local", "1 if this call moved nothing and waited for nobody", OTF2_TYPE_UINT8},
    {"foretrace:wildcard", "1 for any source, 2 for any source and tag", OTF2_TYPE_UINT8},
    {"foretrace:blocks", "The separate blocks of memory in a message", OTF2_TYPE_UINT32},
    {"foretrace:system_ns", "The time in the kernel since the last call", OTF2_TYPE_UINT64},
    {"foretrace:page_faults", "The page faults since the last call", OTF2_TYPE_UINT64},
    {"foretrace:pace_ns", "The time of a fixed loop, since the last call", OTF2_TYPE_UINT64},
});

// An OTF2 attribute holds only one number, so a list is written as parameter events, one for each
// entry.
enum Parameter : uint8_t {
  kBytesTo,
  kBytesFrom,
  kSkippedSends,
  kSkippedReceives,
  kSkippedCollectives,
  kFlushStarts,
  kFlushEnds,
};

inline constexpr auto kParameterNames = std::to_array<const char*>(
    {"foretrace:bytes_to", "foretrace:bytes_from", "foretrace:skipped_sends",
     "foretrace:skipped_receives", "foretrace:skipped_collectives", "foretrace:flush_starts",
     "foretrace:flush_ends"});

}  // namespace foretrace::attributes
