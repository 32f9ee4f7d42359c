// Writes and reads the files in the cache folder. A file holds packed sections, an index, and a
// tail with the index's position and a checksum.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <span>
#include <string>
#include <system_error>
#include <utility>

#include "replay/support/interrupt.h"
#include "replay/support/mapped_file.h"
#include "replay/support/packing.h"
#include "replay/support/workers.h"

namespace foretrace {

// Fletcher's checksum over 8-byte words, which can be computed at memory speed.
class Checksum {
 public:
  // Adds bytes to the checksum. Their number must be a multiple of 8.
  void add(std::span<const uint8_t> bytes) {
    constexpr size_t kPart = 1 << 23;
    if (bytes.size() <= kPart) return add_words(bytes);
    const auto part = [&](size_t nth) {
      return bytes.subspan(nth * kPart, std::min(kPart, bytes.size() - nth * kPart));
    };
    std::vector<Checksum> parts((bytes.size() + kPart - 1) / kPart);
    in_parallel(parts.size(), [&](size_t nth) {
      check_interrupt();
      parts[nth].add_words(part(nth));
    });
    for (size_t nth = 0; nth < parts.size(); ++nth) {
      const uint64_t words = part(nth).size() / sizeof(uint64_t);
      sum_of_sums_ += parts[nth].sum_of_sums_ + words * (sum_ - 1);
      sum_ += parts[nth].sum_ - 1;
    }
  }
  bool operator==(const Checksum&) const = default;

 private:
  // The sums are kept in local variables, which `bytes` cannot alias, so they stay in registers.
  void add_words(std::span<const uint8_t> bytes) {
    uint64_t sum = sum_;
    uint64_t sum_of_sums = sum_of_sums_;
    for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, bytes.data() + at, sizeof word);
      sum += word;
      sum_of_sums += sum;
    }
    sum_ = sum;
    sum_of_sums_ = sum_of_sums;
  }

  uint64_t sum_ = 1;
  uint64_t sum_of_sums_ = 0;
};

struct Extent {
  uint64_t offset = 0;
  uint64_t bytes = 0;

  FORETRACE_FIELDS(offset, bytes)
};

struct CachedFileTail {
  Extent index;
  Checksum checksum;
};

class CachedFile {
 public:
  explicit CachedFile(const std::string& path) : file_(path) {
    Unpacker::require(file_.bytes().size() >= sizeof tail_);
    body_ = file_.bytes().first(file_.bytes().size() - sizeof tail_);
    std::memcpy(&tail_, body_.data() + body_.size(), sizeof tail_);
    Checksum checksum;
    checksum.add(body_);
    Unpacker::require(checksum == tail_.checksum);
  }

  [[nodiscard]] Unpacker section(Extent extent) const { return Unpacker(bytes(extent)); }
  [[nodiscard]] std::span<const uint8_t> bytes(Extent extent) const {
    Unpacker::require(extent.offset <= body_.size() &&
                      extent.bytes <= body_.size() - extent.offset);
    return body_.subspan(extent.offset, extent.bytes);
  }

  template <Record Index>
  [[nodiscard]] Index index() const {
    Index index;
    section(tail_.index)(index);
    return index;
  }

 private:
  MappedFile file_;
  std::span<const uint8_t> body_;
  CachedFileTail tail_;
};

class CachedFileWriter {
 public:
  explicit CachedFileWriter(std::string path)
      : path_(std::move(path)), file_(path_, std::ios::binary) {}

  // Writes `section` to the file, empties it, and returns its position in the file.
  Extent append(Packer& section) {
    const size_t size = section.size();
    return append(section.take_words(), size);
  }
  Extent copy(const CachedFile& from, Extent section) {
    return append(from.bytes({section.offset, (section.bytes + 7) / 8 * 8}), section.bytes);
  }

  void finish(const Record auto& index) {
    Packer section;
    section(index);
    const CachedFileTail tail{append(section), checksum_};
    write(&tail, sizeof tail);
    file_.close();
    check();
  }

 private:
  Extent append(std::span<const uint8_t> words, size_t bytes) {
    const Extent extent{written_, bytes};
    checksum_.add(words);
    write(words.data(), words.size());
    return extent;
  }
  void write(const void* data, size_t size) {
    file_.write(static_cast<const char*>(data), static_cast<std::streamsize>(size));
    written_ += size;
    check();
  }
  void check() const {
    if (file_.fail()) fail(path_, ": cannot write (", std::generic_category().message(errno), ")");
  }

  std::string path_;
  std::ofstream file_;
  uint64_t written_ = 0;
  Checksum checksum_;
};

}  // namespace foretrace
