// Constants of the memory trace format. One thread's trace consists of kMagic, a version byte, and
// sections. docs/formats.md describes the format.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace foretrace::memory_trace {

inline constexpr std::string_view kMagic = "FTMEMORY";
inline constexpr uint8_t kVersion = 2;

// The kind of a section. A section consists of its kind in one byte, the size of a zstd frame as a
// varint, and that frame, whose content starts with the kind again.
enum class Section : uint8_t { kModule, kExcerpt, kIntervals, kSamples, kEnd, kNames };

// The kinds of entry in a kIntervals section. Each entry's kind is followed by one varint, n.
enum class Entry : uint8_t {
  kSite,          // the name of the next new call site follows, in n bytes
  kLocation,      // this thread calls MPI, as thread n of its rank
  kCut,           // an MPI call at call site n ends the compute interval
  kFollow,        // this thread now works in compute interval n of thread 0
  kFaults,        // the work that follows had n page faults
  kCounts,        // n pairs follow: a record's key, and how often it occurred
  kProgramTime,   // the interval that ends next took n nanoseconds outside the recorder
  kRecorderTime,  // the interval that ends next took n nanoseconds inside the recorder
};

// An excerpt ends after about this many record words. Each cache line of a variable-size access
// counts as one more word.
inline constexpr uint64_t kExcerptWords = 1 << 17;
inline constexpr uint64_t kLargestAccess = uint64_t{1} << 40;

// The last value and stride of one word in a block's record. The trace's writer and reader both
// keep them, to predict the word's next value.
struct Stride {
  uint64_t value = 0;
  uint64_t step = 0;
};

// Reuse distances are sampled for lines of 64, 128 and 256 bytes, and for 4 KiB pages. The three
// line sizes share one sample of 256-byte chunks, and the pages have a separate sample. One chunk
// or page in 2^shift is sampled.
inline constexpr std::array<unsigned, 4> kSampledLineBits{6, 7, 8, 12};
inline constexpr unsigned kChunkBits = 8;
inline constexpr unsigned kPageBits = 12;
inline constexpr unsigned kFirstShift = 6;
inline constexpr unsigned kLastShift = 18;
inline constexpr uint32_t kGolden = 0x9E3779B9;
inline constexpr uint32_t kHashOfZero = 0x80000000;

// Returns the hash that decides whether an address's chunk or page is sampled. Multiples of the
// golden ratio spread evenly, so the sampled share of any array is close to the sampling rate. The
// pattern repeats every 4 GiB. Neither the address 0 nor a record's head word is ever sampled.
template <unsigned kUnitBits>
[[gnu::always_inline]] inline uint32_t sample_hash(uint64_t address) {
  return (static_cast<uint32_t>(address) & ~0U << kUnitBits) * (kGolden >> kUnitBits) + kHashOfZero;
}
inline uint32_t sample_limit(unsigned shift) { return ~0U >> shift; }
inline bool is_sampled(uint64_t line, unsigned line_bits, unsigned shift) {
  const uint64_t address = line << line_bits;
  return (line_bits == kPageBits ? sample_hash<kPageBits>(address)
                                 : sample_hash<kChunkBits>(address)) <= sample_limit(shift);
}

}  // namespace foretrace::memory_trace
