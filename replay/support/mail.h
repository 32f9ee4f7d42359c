// The letters that the shards of a replay send each other, and the post that carries them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

namespace foretrace {

// Values in the order in which they were put. They are copied as bytes, so all shards must run the
// same build.
class Mail {
 public:
  template <class... Values>
  void put(const Values&... values) {
    static_assert((std::is_trivially_copyable_v<Values> && ...));
    (append(&values, sizeof values), ...);
  }
  template <class Value>
  Value take() {
    Value value;
    std::memcpy(static_cast<void*>(&value), bytes_.data() + read_, sizeof value);
    read_ += sizeof value;
    return value;
  }

  void append(const void* bytes, size_t count) {
    if (used_ + count > bytes_.size()) grow(count);
    std::memcpy(bytes_.data() + used_, bytes, count);
    used_ += count;
  }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {bytes_.data(), used_}; }
  void clear() { used_ = read_ = 0; }

 private:
  [[gnu::noinline]] void grow(size_t count) { bytes_.resize(2 * (used_ + count)); }

  std::vector<std::byte> bytes_;
  size_t used_ = 0;
  size_t read_ = 0;
};

// One shard's connection with all shards, itself included.
class Post {
 public:
  Post(uint32_t own, uint32_t shards) : number(own), out(shards), in(shards) {}
  Post(const Post&) = delete;
  Post& operator=(const Post&) = delete;
  virtual ~Post() = default;

  // Waits until all shards call this. It then has emptied `out`, and replaced `in`.
  virtual void exchange() = 0;
  // Tells the other shards that this one has failed, so that they do not wait for it.
  virtual void abandon() {}

  const uint32_t number;
  std::vector<Mail> out, in;  // by shard
};

}  // namespace foretrace
