// Encodes the OTF2 event records that a recording holds, without libotf2.
//
// libotf2's writer alone takes more time than the recorder may add to an MPI call, and it cannot
// save a half-filled chunk from a signal handler. The tests use libotf2 to read back everything
// that is written here.
//
// An event file consists of chunks of a fixed size; only the last chunk may be shorter. A chunk
// holds a header, events, and zero padding. The last chunk has the end marks in place of the
// padding. An event consists of its timestamp (if it differs from the previous one), its attributes
// (if any), and its record.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

namespace foretrace::otf2 {

static_assert(std::endian::native == std::endian::little);

// This is the smallest chunk size that libotf2 allows. Small chunks are best, because a reader
// allocates and clears a chunk for each location.
inline constexpr uint64_t kEventChunkBytes = 256 << 10;
inline constexpr std::string_view kEndMarks = "\x02\x01";
inline constexpr uint8_t kTimestampMark = 5;
inline constexpr uint8_t kAttributesMark = 6;

struct [[gnu::packed]] ChunkHeader {
  static constexpr uint8_t kMark = 3;
  static constexpr uint8_t kLittleEndian = 0x42;

  uint8_t mark = kMark;
  uint8_t byte_order = kLittleEndian;
  uint64_t first_event = 1;
  uint64_t last_event = 0;
};

// Writes a number in OTF2's encoding, and returns the end. A one-byte type is written unchanged. A
// wider type is written as a byte count and the significant bytes, or as 0xFF alone for
// "undefined". Up to eight bytes past the number are overwritten.
template <std::unsigned_integral Number>
[[gnu::always_inline]] inline uint8_t* put_number(uint8_t* out, Number number) {
  if constexpr (sizeof number == 1) {
    *out = number;
  } else if (number == std::numeric_limits<Number>::max()) {
    *out = 0xFF;
  } else {
    const auto length = static_cast<uint8_t>((std::bit_width(number) + 7) / 8);
    *out = length;
    std::memcpy(out + 1, &number, sizeof number);
    out += length;
  }
  return out + 1;
}

// Encodes one type of OTF2 record. `Sized` is false for OTF2's oldest single-field records, which
// have no length byte.
template <uint8_t Mark, bool Sized, class... Fields>
struct Record {
  static constexpr uint8_t kMark = Mark;

  [[gnu::always_inline]] static uint8_t* put(uint8_t* out, Fields... fields) {
    *out++ = Mark;
    uint8_t* end = out + (Sized ? 1 : 0);
    ((end = put_number(end, fields)), ...);
    if constexpr (Sized) *out = static_cast<uint8_t>(end - out - 1);
    return end;
  }
};

// The records have the same names as in libotf2, whose writer takes the same fields in the same
// order.
namespace record {

using U8 = uint8_t;
using U32 = uint32_t;
using U64 = uint64_t;

struct BufferFlush {
  static constexpr uint8_t kMark = 10;

  static uint8_t* put(uint8_t* out, U64 stop) {
    *out++ = kMark;
    *out++ = sizeof stop;
    std::memcpy(out, &stop, sizeof stop);
    return out + sizeof stop;
  }
};

using MeasurementOnOff = Record<11, true, U8>;
using Enter = Record<12, false, U32>;
using Leave = Record<13, false, U32>;
using MpiSend = Record<14, true, U32, U32, U32, U64>;
using MpiIsend = Record<15, true, U32, U32, U32, U64, U64>;
using MpiIsendComplete = Record<16, false, U64>;
using MpiIrecvRequest = Record<17, false, U64>;
using MpiRecv = Record<18, true, U32, U32, U32, U64>;
using MpiIrecv = Record<19, true, U32, U32, U32, U64, U64>;
using MpiRequestCancelled = Record<21, false, U64>;
using MpiCollectiveBegin = Record<22, true>;
using MpiCollectiveEnd = Record<23, true, U8, U32, U32, U64, U64>;
using ParameterUnsignedInt = Record<34, true, U32, U64>;
using RmaWinCreate = Record<35, true, U32>;
using RmaWinDestroy = Record<36, true, U32>;
using RmaCollectiveBegin = Record<37, true>;
using RmaCollectiveEnd = Record<38, true, U8, U32, U32, U32, U64, U64>;
using RmaGroupSync = Record<39, true, U32, U32, U32>;
using RmaRequestLock = Record<40, true, U32, U32, U64, U8>;
using RmaReleaseLock = Record<43, true, U32, U32, U64>;
using RmaPut = Record<46, true, U32, U32, U64, U64>;
using RmaGet = Record<47, true, U32, U32, U64, U64>;
using RmaAtomic = Record<48, true, U32, U32, U8, U64, U64, U64>;
using RmaOpCompleteNonBlocking = Record<50, true, U32, U64>;
using RmaOpCompleteRemote = Record<52, true, U32, U64>;
using IoCreateHandle = Record<69, true, U32, U8, U32, U32>;
using IoDestroyHandle = Record<70, true, U32>;
using IoOperationBegin = Record<75, true, U32, U8, U32, U64, U64>;
using IoOperationIssued = Record<77, true, U32, U64>;
using IoOperationComplete = Record<78, true, U32, U64, U64>;
using ProgramBegin = Record<83, true, U32, U32>;
using ProgramEnd = Record<84, true, U64>;
using NonBlockingCollectiveRequest = Record<85, true, U64>;
using NonBlockingCollectiveComplete = Record<86, true, U8, U32, U32, U64, U64, U64>;

inline constexpr U64 kUnknownExitStatus = U64{1} << 63;

}  // namespace record
}  // namespace foretrace::otf2
