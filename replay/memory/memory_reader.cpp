#include "replay/memory/memory_reader.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <random>
#include <utility>

#include "replay/support/interrupt.h"
#include "tracer/format/reuse_bins.h"
#include "tracer/format/varint.h"

namespace foretrace {

using memory_trace::Section;

namespace {

// These limits are far above what a real run writes. They bound the time and memory that reading a
// damaged file can cost.
constexpr uint64_t kLargestSection = 1 << 28;
constexpr uint64_t kLargestExcerpt = 16 * memory_trace::kExcerptWords;
constexpr uint64_t kLongestList = 1 << 24;
constexpr uint64_t kMostBlocks = 1 << 26;
constexpr uint64_t kMostExecutions = uint64_t{1} << 52;
constexpr uint64_t kMostReferences = uint64_t{1} << 62;
// This is the highest possible compression ratio: zstd needs at least 4 bytes for each 128 KiB.
constexpr uint64_t kBestCompression = 1 << 15;

// Returns true if the next `count` bytes are zero, which means that `count` words continue their
// strides, as in most records of a regular loop. Near `end` it may return false regardless.
bool starts_with_zeros(const uint8_t* at, const uint8_t* end, size_t count) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t eight = 0;
  if (static_cast<size_t>(end - at) < count + sizeof eight) return false;
  for (;; at += sizeof eight, count -= sizeof eight) {
    std::memcpy(&eight, at, sizeof eight);
    if (count <= sizeof eight || eight != 0) break;
  }
  return static_cast<size_t>(std::countr_zero(eight)) >= 8 * count;
}

}  // namespace

MemoryReader::MemoryReader(const std::string& path, Program& program)
    : path_(path), file_(path), program_(program) {
  using memory_trace::kMagic;
  const Bytes bytes = file_.bytes();
  require(bytes.size() > kMagic.size() && std::ranges::equal(bytes.first(kMagic.size()), kMagic),
          "it does not start with FTMEMORY and a version");
  const int version = bytes[kMagic.size()];
  if (version < 1 || version > memory_trace::kVersion) {
    fail(path, ": memory trace format ", version, " is not known to this Foretrace, which reads ",
         "up to format ", int{memory_trace::kVersion}, ". Upgrade Foretrace.");
  }
  const uint8_t* at = bytes.data() + kMagic.size() + 1;
  const uint8_t* end = bytes.data() + bytes.size();
  std::vector<Module> modules;
  for (uint64_t sections = 0;; ++sections) {
    section_at_ = static_cast<size_t>(at - bytes.data());
    uint64_t kind = 0;
    uint64_t size = 0;
    require(get_varint(at, end, kind) && get_varint(at, end, size) &&
                size <= static_cast<uint64_t>(end - at),
            "the file ends before its last section does");
    require(kind <= static_cast<uint64_t>(Section::kNames), "the section kind is unknown");
    const Bytes frame(std::exchange(at, at + size), size);
    switch (static_cast<Section>(kind)) {
      case Section::kModule:
        modules.push_back(read_module(frame));
        break;
      case Section::kNames:
        read_names(frame, modules);
        break;
      case Section::kExcerpt:
        excerpts_.push_back(frame);
        break;
      case Section::kIntervals:
        intervals_.push_back(frame);
        break;
      case Section::kSamples:
        open(samples_ = frame, Section::kSamples);
        is_whole_ = number() != 0;
        break;
      case Section::kEnd:
        open(frame, Section::kEnd);
        require(
            at == end && number() == excerpts_.size() && number() == sections - excerpts_.size(),
            "the file's sections differ from the counts in its end section");
        lost_words_ = number();
        number_blocks(modules);
        return;
    }
  }
}

void MemoryReader::refuse(const char* cause) const {
  fail(path_, ": the memory trace is truncated or damaged, in the section at byte ", section_at_,
       ": ", cause);
}

[[gnu::always_inline]] inline uint64_t MemoryReader::number() {
  if (at_ != end_ && *at_ < 0x80) return *at_++;
  uint64_t value = 0;
  require(get_varint(at_, end_, value), "a number is cut off, or too long");
  return value;
}

uint64_t MemoryReader::length() {
  const uint64_t items = number();
  require(items <= static_cast<uint64_t>(end_ - at_), "a list is longer than its section");
  require(items <= kLongestList, "a list exceeds the limit of 2^24 items");
  return items;
}

void MemoryReader::open(Bytes frame, Section kind) {
  check_interrupt();
  section_at_ = static_cast<size_t>(frame.data() - file_.bytes().data());
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  const uint64_t largest = kind == Section::kExcerpt ? kLargestExcerpt : kLargestSection;
  require(size > 0 && size <= std::min<uint64_t>(largest, kBestCompression * frame.size()),
          "its zstd frame states no size, or an impossible one");
  content_.resize(std::max<size_t>(content_.size(), size));
  require(ZSTD_decompressDCtx(decompressor_.get(), content_.data(), size, frame.data(),
                              frame.size()) == size,
          "zstd cannot decompress it");
  require(content_[0] == static_cast<uint8_t>(kind),
          "its content and its header give different section kinds");
  at_ = content_.data() + 1;
  end_ = content_.data() + size;
}

MemoryReader::Module MemoryReader::read_module(Bytes frame) {
  open(frame, Section::kModule);
  const uint64_t first = number();
  require(first >= block_count_ && first <= kMostBlocks,
          "a module's first block is out of order, or beyond 2^26");
  const size_t known_sites = program_.sites().size();
  const Program::Range range = program_.add(std::string(at_, end_)).value_or(Program::Range{});
  require(range.count > 0, "a module's table is invalid");
  for (const Program::Site& access : std::span(program_.sites()).subspan(known_sites)) {
    require(access.bytes <= hooks::kLargestFixedAccess,
            "an access has a fixed size of over 64 KiB");
  }
  block_count_ = static_cast<uint32_t>(first) + range.count;
  return {static_cast<uint32_t>(first), range};
}

void MemoryReader::read_names(Bytes frame, std::vector<Module>& modules) {
  const auto code = std::filesystem::path(path_).replace_filename(MachineCode::kFileName);
  require(code != path_, "the file of the machine code names blocks itself");
  if (!program_.has_machine_code()) static_cast<void>(MemoryReader(code, program_));
  for (open(frame, Section::kNames); at_ != end_;) {
    const uint64_t own_block = number();
    require(own_block >= block_count_ && own_block < kMostBlocks,
            "a named block is out of order, or beyond 2^26");
    const Program::Range range = program_.named(number());
    require(range.count > 0, "it names a block that code.ftm lacks");
    modules.push_back({static_cast<uint32_t>(own_block), range, true});
    block_count_ = modules.back().first_block + 1;
  }
}

void MemoryReader::number_blocks(std::span<const Module> modules) {
  blocks_ = ZeroedArray<uint32_t>(block_count_);
  further_pieces_ = ZeroedArray<uint8_t>(block_count_);
  first_stride_ = ZeroedArray<uint32_t>(block_count_);
  for (const auto& [first, range, is_one_block] : modules) {
    const uint32_t count = is_one_block ? 1 : range.count;
    for (uint32_t nth = 0; nth < count; ++nth) blocks_[first + nth] = range.first + nth + 1;
    further_pieces_[first] = range.count - count;
  }
}

uint32_t MemoryReader::block(uint64_t own_block) const {
  require(own_block < block_count_ && blocks_[own_block] != 0,
          "a basic block belongs to no module");
  return blocks_[own_block] - 1;
}

uint32_t MemoryReader::accesses(uint64_t own_block) const {
  const Program::Block* first = &program_.blocks()[block(own_block)];
  const Program::Block& last = first[further_pieces_[own_block]];
  return last.first_site + last.accesses - first->first_site;
}

uint32_t MemoryReader::site() {
  const uint64_t key = number();
  require(key % 256 < accesses(key >> 8), "a site is not among its block's accesses");
  return program_.blocks()[block(key >> 8)].first_site + key % 256;
}

// Turns the record of a block with several pieces into a record for each piece, and returns their
// end. Room is kept for the `unread` bytes of the excerpt.
uint64_t* MemoryReader::split_record(uint64_t* record, uint64_t own_block, size_t unread) {
  const uint32_t further = further_pieces_[own_block];
  const size_t start = record - words_.data();
  const size_t end = start + 1 + accesses(own_block) + further;
  require(end <= 4 * kLargestExcerpt, "an excerpt has too many blocks");
  if (words_.size() < end + unread) words_.resize(2 * (end + unread));
  const uint64_t head = words_[start];
  uint64_t* to = words_.data() + end;
  for (uint32_t piece = further; piece > 0; --piece) {
    const uint64_t index = (head >> 1) + piece;
    const uint32_t words = program_.blocks()[index].words;
    std::copy_backward(to - piece - words, to - piece, to);
    to -= words + 1;
    *to = index << 1 | (piece == further ? head & 1 : 0);
  }
  words_[start] &= ~uint64_t{1};
  return words_.data() + end;
}

// Returns the cache lines covered by a record's variable-size accesses. The writer counts these
// lines towards the length at which it ends an excerpt.
uint64_t MemoryReader::sized_lines(const uint64_t* record) const {
  constexpr unsigned kLineBits = 6;
  uint64_t lines = 0;
  program_.each_access(record, [&](uint32_t nth, uint64_t /*address*/, uint64_t bytes) {
    require(bytes <= memory_trace::kLargestAccess, "an access exceeds the limit of 2^40 bytes");
    if (program_.sites()[nth].bytes == 0) lines += bytes >> kLineBits;
  });
  return lines;
}

std::span<const uint64_t> MemoryReader::excerpt(size_t nth) {
  open(excerpts_.at(nth), Section::kExcerpt);
  // Each encoded word takes at least one byte, so the section's size bounds the number of words.
  words_.resize(std::max<size_t>(words_.size(), end_ - at_));
  for (const uint32_t own_block : seen_) first_stride_[own_block] = 0;
  seen_.clear();
  std::vector<memory_trace::Stride> strides;
  uint64_t lines = 0;
  uint64_t* out = words_.data();
  // The read position is kept in a local, so that the compiler knows that stores cannot alias it.
  const uint8_t* at = at_;
  const uint8_t* const end = end_;
  const auto next = [&] {
    if (at != end && *at < 0x80) [[likely]] {
      return uint64_t{*at++};
    }
    at_ = at;
    const uint64_t value = number();
    at = at_;
    return value;
  };
  while (at != end) {
    const uint64_t head = next();
    const uint32_t index = block(head >> 1);
    const Program::Block& owner = program_.blocks()[index];
    const bool has_pieces = further_pieces_[head >> 1] > 0;
    const uint32_t words = has_pieces ? accesses(head >> 1) : owner.words;
    uint32_t& first = first_stride_[head >> 1];
    if (first == 0) [[unlikely]] {
      seen_.push_back(static_cast<uint32_t>(head >> 1));
      first = static_cast<uint32_t>(strides.size()) + 1;
      strides.resize(strides.size() + words);
    }
    uint64_t* record = out;
    *out++ = uint64_t{index} << 1 | (head & 1);
    const auto own = std::span(strides).subspan(first - 1, words);
    if (starts_with_zeros(at, end, words)) {
      at += words;
      for (memory_trace::Stride& stride : own) *out++ = stride.value += stride.step;
    } else {
      for (memory_trace::Stride& stride : own) {
        stride.step += unzigzag(next());
        *out++ = stride.value += stride.step;
      }
    }
    if (has_pieces) {
      out = split_record(record, head >> 1, end - at);
    } else if (words != owner.accesses) {
      lines += sized_lines(record);
      require(lines < memory_trace::kExcerptWords || at == end,
              "an excerpt goes on after the long access that should end it");
    }
  }
  return {words_.data(), out};
}

std::vector<size_t> MemoryReader::spread(size_t most) const {
  const size_t count = std::min(most, excerpts());
  std::mt19937_64 random(count);
  std::vector<size_t> chosen;
  for (size_t nth = 0; nth < count; ++nth) {
    const size_t first = nth * excerpts() / count;
    chosen.push_back(first + random() % ((nth + 1) * excerpts() / count - first));
  }
  return chosen;
}

void MemoryReader::read_intervals(IntervalVisitor& visitor) {
  std::vector<std::string> sites;
  uint64_t faults = 0;
  uint64_t program_ns = 0;
  uint64_t executions = 0;
  const auto counts = [&] {
    std::vector<Count> records;
    uint64_t left = length();
    records.reserve(2 * left);
    for (; left > 0; --left) {
      const uint64_t head = number();
      const uint64_t count = number();
      uint32_t index = block(head >> 1);
      const uint32_t last = index + further_pieces_[head >> 1];
      for (; index <= last; ++index) {
        records.push_back(
            {index << 1 | (index == last ? static_cast<uint32_t>(head & 1) : 0), count});
        require(count <= kMostExecutions - executions, "blocks ran over 2^52 times");
        executions += count;
      }
    }
    return records;
  };
  for (const Bytes frame : intervals_) {
    for (open(frame, Section::kIntervals); at_ != end_;) {
      const uint64_t entry = number();
      require(entry <= static_cast<uint64_t>(memory_trace::Entry::kRecorderTime),
              "an entry has an unknown kind");
      switch (static_cast<memory_trace::Entry>(entry)) {
        case memory_trace::Entry::kSite: {
          const uint64_t size = length();
          sites.emplace_back(at_, at_ + size);
          at_ += size;
          break;
        }
        case memory_trace::Entry::kLocation:
          visitor.lead(static_cast<uint32_t>(number()));
          break;
        case memory_trace::Entry::kCut: {
          const uint64_t site = number();
          require(site < sites.size(), "a call site has no name");
          visitor.cut(sites[site]);
          break;
        }
        case memory_trace::Entry::kFollow:
          visitor.follow(number());
          break;
        case memory_trace::Entry::kFaults:
          faults = number();
          break;
        case memory_trace::Entry::kCounts:
          visitor.work(counts(), std::exchange(faults, 0));
          break;
        case memory_trace::Entry::kProgramTime:
          program_ns = number();
          break;
        case memory_trace::Entry::kRecorderTime:
          visitor.took(program_ns, number());
          break;
      }
    }
  }
}

Samples MemoryReader::samples(unsigned line_bits) {
  open(samples_, Section::kSamples);
  number();
  for (const unsigned bits : memory_trace::kSampledLineBits) {
    Samples found;
    const uint64_t shift = number();
    require(shift < 32, "the sampling period exceeds 2^31");
    found.shift = static_cast<unsigned>(shift);
    found.reuses.resize(length());
    for (Samples::Reuse& reuse : found.reuses) {
      const uint32_t own_site = site();
      const uint64_t bin = number();
      require(bin < kBins, "a reuse distance is beyond the last bin");
      reuse = {own_site, static_cast<uint32_t>(bin), number()};
    }
    found.totals.resize(length());
    for (Samples::Total& total : found.totals) {
      total = {site(), number(), number()};
      require(total.references <= kMostReferences, "a site has over 2^62 references");
    }
    found.lines.resize(length());
    uint64_t before = 0;
    for (uint64_t& line : found.lines) line = before += number();
    if (bits == line_bits) return found;
  }
  fail(path_, ": a sampled memory trace has no data for cache lines of ", uint64_t{1} << line_bits,
       " B");
}

}  // namespace foretrace
