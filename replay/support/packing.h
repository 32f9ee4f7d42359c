// Serialises the data in cached files. Numbers are varints, and lists start with their length.
// Measured times would be varints of three to five bytes at random, which are slow to read. So a
// time is an odd 32-bit word with twice its picoseconds, or else a TimeMark.
//
// To make a struct serialisable, list its members in FORETRACE_FIELDS.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "replay/support/prefetch.h"
#include "replay/support/units.h"
#include "tracer/format/varint.h"

// Defines fields(), which returns a tuple of references to the listed members, and kFieldNames.
#define FORETRACE_FIELDS(...)                                         \
  auto fields() { return std::tie(__VA_ARGS__); }                     \
  [[nodiscard]] auto fields() const { return std::tie(__VA_ARGS__); } \
  static constexpr const char* kFieldNames = #__VA_ARGS__;

namespace foretrace {

template <class Value>
concept Number = std::is_integral_v<Value> || std::is_enum_v<Value>;
template <class Value>
concept Record = requires(Value& value) { value.fields(); };

enum TimeMark : uint8_t { kZeroTime = 0, kVarintTime = 2 };

class Packer {
 public:
  template <class... Values>
  [[gnu::always_inline]] void operator()(const Values&... values) {
    (put(values), ...);
  }
  // Calls `write(put)`. Like this packer, `put` packs values, but only up to
  // `numbers` numbers and times. In return it needs no checks.
  [[gnu::always_inline]] void up_to(size_t numbers, const auto& write) {
    Unchecked put{room(numbers * (1 + kMaxVarintBytes))};
    write(put);
    used_ = static_cast<size_t>(put.at - buffer_.data());
  }
  [[nodiscard]] size_t size() const { return used_; }
  [[nodiscard]] std::span<const uint8_t> bytes() const { return {buffer_.data(), used_}; }

  // Empties the packer and returns its bytes, zero-padded to a multiple of 8. The bytes are valid
  // until more data is packed.
  std::span<const uint8_t> take_words() {
    std::fill_n(room(sizeof(uint64_t)), sizeof(uint64_t), 0);
    return std::span(buffer_).first((std::exchange(used_, 0) + 7) / 8 * 8);
  }

 private:
  struct Unchecked {
    uint8_t* at;

    [[gnu::always_inline]] void operator()(const auto&... values) { (put(values), ...); }
    [[gnu::always_inline]] void put(Number auto number) {
      at = put_varint(at, static_cast<uint64_t>(number));
    }
    [[gnu::always_inline]] void put(Time time) {
      const auto count = static_cast<uint64_t>(time.count());
      if (count == 0) return put(kZeroTime);
      if (count >> 31 != 0) return (*this)(kVarintTime, count);
      const auto word = static_cast<uint32_t>(2 * count + 1);
      std::memcpy(std::exchange(at, at + sizeof word), &word, sizeof word);
    }
  };

  [[gnu::noinline]] void grow(size_t bytes) { buffer_.resize(2 * (used_ + bytes)); }
  [[gnu::always_inline]] uint8_t* room(size_t bytes) {
    if (used_ + bytes > buffer_.size()) grow(bytes);
    return buffer_.data() + used_;
  }

  [[gnu::always_inline]] void put(Number auto number) {
    if (static_cast<uint64_t>(number) >= 0x80 || used_ == buffer_.size())
      return put_long(static_cast<uint64_t>(number));
    buffer_[used_++] = static_cast<uint8_t>(number);
  }
  [[gnu::noinline]] void put_long(uint64_t number) {
    used_ = static_cast<size_t>(put_varint(room(kMaxVarintBytes), number) - buffer_.data());
  }
  [[gnu::always_inline]] void put(Time time) {
    up_to(1, [&](Unchecked& put) { put(time); });
  }
  void put(const std::string& text) {
    put(text.size());
    std::ranges::copy(text, room(text.size()));
    used_ += text.size();
  }
  template <class Item>
  void put(const std::vector<Item>& items) {
    put(items.size());
    for (const Item& item : items) put(item);
  }
  template <Record Value>
  void put(const Value& record) {
    std::apply(*this, record.fields());
  }

  std::vector<uint8_t> buffer_;
  size_t used_ = 0;
};

class Unpacker {
 public:
  explicit Unpacker(std::span<const uint8_t> bytes)
      : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  template <class... Values>
  [[gnu::always_inline]] void operator()(Values&... values) {
    (get(values), ...);
  }
  [[nodiscard]] bool at_end() const { return at_ == end_; }
  [[nodiscard]] size_t left() const { return end_ - at_; }
  void prefetch_next() const { prefetch<2 * kCacheLine>(at_); }
  void prefetch_ahead() const { __builtin_prefetch(at_ + std::min<ptrdiff_t>(96, end_ - at_)); }

  static void require(bool sound) {
    if (!sound) fail("a file in the cache folder is damaged; the folder is safe to delete");
  }

 private:
  [[gnu::always_inline]] uint64_t number() {
    if (at_ != end_ && *at_ < 0x80) return *at_++;
    if (end_ - at_ >= 2 && at_[1] < 0x80) {
      at_ += 2;
      return (at_[-2] & 0x7FU) | uint64_t{at_[-1]} << 7;
    }
    if (end_ - at_ >= 3 && at_[2] < 0x80) {
      at_ += 3;
      return (at_[-3] & 0x7FU) | (at_[-2] & 0x7FU) << 7 | uint64_t{at_[-1]} << 14;
    }
    const auto [value, after] = long_number(at_, end_);
    at_ = after;
    return value;
  }
  // Decodes a multi-byte varint. The function is static so that the caller's cursor can stay in
  // registers.
  [[gnu::noinline]] static std::pair<uint64_t, const uint8_t*> long_number(const uint8_t* at,
                                                                           const uint8_t* end) {
    uint64_t value = 0;
    require(get_varint(at, end, value));
    return {value, at};
  }
  size_t length() {
    const uint64_t items = number();
    require(items <= static_cast<uint64_t>(end_ - at_));
    return items;
  }

  template <Number Value>
  [[gnu::always_inline]] void get(Value& value) {
    value = static_cast<Value>(number());
  }
  [[gnu::always_inline]] void get(Time& time) {
    static_assert(std::endian::native == std::endian::little);
    if (uint32_t word = 0; left() >= sizeof word && *at_ % 2 == 1) {
      std::memcpy(&word, std::exchange(at_, at_ + sizeof word), sizeof word);
      time = Time{word / 2};
    } else {
      time = Time{number() == kZeroTime ? 0 : static_cast<int64_t>(number())};
    }
  }
  void get(std::string& text) {
    const size_t size = length();
    text.assign(at_, at_ + size);
    at_ += size;
  }
  template <class Item>
  void get(std::vector<Item>& items) {
    items.resize(length());
    Unpacker cursor = *this;  // which the items cannot alias
    for (Item& item : items) cursor.get(item);
    *this = cursor;
  }
  template <Record Value>
  [[gnu::always_inline]] void get(Value& record) {
    std::apply([this](auto&... fields) __attribute__((always_inline)) { (this->get(fields), ...); },
               record.fields());
  }

  const uint8_t* at_;
  const uint8_t* end_;
};

}  // namespace foretrace
