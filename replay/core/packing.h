// The encoding of cached files: varints, and lists with their length in front.
//
// A struct takes part by having `static auto fields(auto& self)`, which ties its members.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "replay/core/units.h"
#include "tracer/format/varint.h"

namespace foretrace {

template <class Value>
concept Number = std::is_integral_v<Value> || std::is_enum_v<Value>;
template <class Value>
concept Record = requires(Value& value) { Value::fields(value); };

class Packer {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }
  std::vector<uint8_t>& bytes() { return bytes_; }

 private:
  void put(Number auto number) {
    std::array<uint8_t, kMaxVarintBytes> code{};
    const uint8_t* end = put_varint(code.data(), static_cast<uint64_t>(number));
    for (const uint8_t* byte = code.data(); byte != end; ++byte) bytes_.push_back(*byte);
  }
  void put(Time time) { put(time.count()); }
  void put(const std::string& text) {
    put(text.size());
    bytes_.insert(bytes_.end(), text.begin(), text.end());
  }
  template <class Item>
  void put(const std::vector<Item>& items) {
    put(items.size());
    for (const Item& item : items) put(item);
  }
  template <Record Value>
  void put(const Value& record) {
    std::apply(*this, Value::fields(record));
  }

  std::vector<uint8_t> bytes_;
};

class Unpacker {
 public:
  explicit Unpacker(std::span<const uint8_t> bytes)
      : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }
  [[nodiscard]] bool at_end() const { return at_ == end_; }

  static void require(bool sound) {
    if (!sound) fail("a file in the cache folder is damaged; the folder is safe to delete");
  }

 private:
  uint64_t number() {
    if (at_ != end_ && *at_ < 0x80) return *at_++;
    uint64_t value = 0;
    require(get_varint(at_, end_, value));
    return value;
  }
  size_t length() {
    const uint64_t items = number();
    require(items <= static_cast<uint64_t>(end_ - at_));
    return items;
  }

  template <Number Value>
  void get(Value& value) {
    value = static_cast<Value>(number());
  }
  void get(Time& time) { time = Time{static_cast<int64_t>(number())}; }
  void get(std::string& text) {
    const size_t size = length();
    text.assign(at_, at_ + size);
    at_ += size;
  }
  template <class Item>
  void get(std::vector<Item>& items) {
    items.resize(length());
    for (Item& item : items) get(item);
  }
  template <Record Value>
  void get(Value& record) {
    std::apply(*this, Value::fields(record));
  }

  const uint8_t* at_;
  const uint8_t* end_;
};

}  // namespace foretrace
