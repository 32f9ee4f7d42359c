// Reads the records and numbers of one location's OTF2 file, a chunk at a time.
// tracer/format/event_encoding.h describes the encoding.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "tracer/format/event_encoding.h"

namespace foretrace::otf2 {

// The message already names the file.
struct DamagedFile : Error {
  using Error::Error;
};

class RecordFile {
 public:
  static constexpr uint8_t kEndOfFile = kEndMarks[0];

  // `room` holds the current chunk.
  RecordFile(std::string path, uint64_t chunk_bytes, std::vector<uint8_t>& room)
      : path_(std::move(path)), chunk_bytes_(chunk_bytes), room_(room) {
    // A pipe in the file's place would never open.
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(path_, error);
    if (!error) file_.open(path_, std::ios::binary);
    if (!error && !file_) error.assign(errno, std::generic_category());
    if (error) fail(path_, ": cannot read (", error.message(), ")");
    chunk_bytes_ = std::min(chunk_bytes, size);
    room_.resize(std::max<size_t>(room_.size(), chunk_bytes_ + kSlack));
    read_chunk();
  }

  // Returns the mark of the next record, or of a timestamp.
  [[gnu::always_inline]] uint8_t mark() {
    for (;; read_chunk()) {
      require(at_ < end_);
      if (*at_ != kEndOfChunk) return *at_++;
    }
  }

  // Reads a record's length. The caller then reads as many of its fields as it knows, since later
  // versions of OTF2 add fields, and passes the result to close().
  [[gnu::always_inline]] const uint8_t* open() {
    uint64_t length = u8();
    if (length == 0xFF) length = whole();
    require(at_ <= end_ && length < static_cast<uint64_t>(end_ - at_));
    return at_ + length;
  }
  // Returns the same for a record that is a single number, and has no length.
  [[nodiscard, gnu::always_inline]] const uint8_t* bare_end() const {
    const size_t length = *at_ == 0xFF ? 0 : *at_;
    require(length <= sizeof(uint64_t) && static_cast<ptrdiff_t>(length) < end_ - at_);
    return at_ + 1 + length;
  }
  [[gnu::always_inline]] void stay_within(const uint8_t* record_end) const {
    require(at_ <= record_end);
  }
  [[nodiscard]] size_t left_of(const uint8_t* record_end) const {
    stay_within(record_end);
    return record_end - at_;
  }
  [[gnu::always_inline]] void close(const uint8_t* record_end) {
    stay_within(record_end);
    at_ = record_end;
  }

  [[gnu::always_inline]] uint8_t u8() { return *at_++; }
  [[gnu::always_inline]] uint32_t u32() { return number(sizeof(uint32_t)); }
  [[gnu::always_inline]] uint64_t u64() { return number(sizeof(uint64_t)); }
  // Reads a number that is written with all its eight bytes, as times are.
  [[gnu::always_inline]] uint64_t whole() { return bytes(sizeof(uint64_t)); }
  void skip(size_t count) { at_ += count; }

  // The number that the current chunk's header gives its last event.
  [[nodiscard]] uint64_t last_event() const { return last_event_; }
  // Checks that the end mark that was just read is the end of the file.
  void finish() {
    require(at_ < end_ && u8() == kEndMarks[1]);
    // Some published traces have an extra newline at the end of their files.
    if (at_ < end_ && *at_ == '\n') ++at_;
    const auto next = file_.get();
    require(at_ == end_ && (file_.eof() || next == '\n'));
  }

  [[gnu::always_inline]] void require(bool is_sound) const {
    if (!is_sound) refuse();
  }

 private:
  static constexpr uint8_t kEndOfChunk = 0;
  static constexpr uint8_t kBigEndian = 0x23;
  // Fields are read without checks, and no known record's fields are longer than this.
  static constexpr size_t kSlack = 128;

  [[gnu::always_inline]] uint64_t number(size_t most) {
    const uint8_t length = *at_++;
    if (length == 0) return 0;
    if (length <= most) return bytes(length);
    require(length == 0xFF);
    return ~uint64_t{0};
  }

  [[gnu::always_inline]] uint64_t bytes(size_t count) {
    uint64_t word = 0;
    std::memcpy(&word, at_, sizeof word);
    at_ += count;
    const size_t unused = 64 - 8 * count;
    return (is_big_endian_ ? __builtin_bswap64(word) : word << unused) >> unused;
  }

  [[gnu::noinline]] void read_chunk() {
    file_.read(reinterpret_cast<char*>(room_.data()), static_cast<std::streamsize>(chunk_bytes_));
    at_ = room_.data();
    end_ = at_ + file_.gcount();
    require(file_.gcount() > std::streamsize{sizeof(ChunkHeader)} && u8() == ChunkHeader::kMark);
    is_big_endian_ = *at_ == kBigEndian;
    require(u8() == ChunkHeader::kLittleEndian || is_big_endian_);
    skip(sizeof ChunkHeader::first_event);
    last_event_ = whole();
  }

  [[noreturn, gnu::cold, gnu::noinline]] void refuse() const {
    throw DamagedFile(concat(path_, ": truncated or damaged"));
  }

  const uint8_t* at_ = nullptr;
  const uint8_t* end_ = nullptr;
  bool is_big_endian_ = false;
  uint64_t last_event_ = 0;
  std::string path_;
  std::ifstream file_;
  uint64_t chunk_bytes_;
  std::vector<uint8_t>& room_;
};

}  // namespace foretrace::otf2
