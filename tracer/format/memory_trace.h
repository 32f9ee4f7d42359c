// The memory trace of one thread: kMagic, a version byte, then a zstd stream of tokens.
// A token is the varint (index << 2 | Tag). docs/formats.md describes the format.
#pragma once

#include <cstdint>
#include <string_view>

namespace foretrace::memory_trace {

inline constexpr std::string_view kMagic = "FTMEMORY";
inline constexpr uint8_t kVersion = 1;
inline constexpr unsigned kTagBits = 2;

enum class Tag : uint8_t {
  kBlock,       // block `index` starts
  kSameStride,  // access `index`, one stride after its last address
  kNewStride,   // the same, after setting the stride to the zigzag varint that follows
  kControl,     // `index` is a Control, and one varint follows
};

enum class Control : uint8_t {
  kModule,  // the next module's table follows, of this many bytes
  kSize,    // the size of the next access
  kSite,    // the name of this file's next call site follows, of this many bytes
  kStream,  // this thread calls MPI, as this stream of its rank
  kCut,     // an MPI call at this site ends the interval
  kFollow,  // this thread now works in this interval of stream 0
  kEnd,
};

// What writer and reader both remember of an access, to predict its next address.
struct Stride {
  uint64_t address = 0;
  uint64_t step = 0;
};

}  // namespace foretrace::memory_trace
