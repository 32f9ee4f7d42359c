// A radix heap (Ahuja, Mehlhorn, Orlin and Tarjan): a priority queue for keys, such as times, that
// never fall below the last key popped. Events with equal keys are popped in the order of pushing.
//
// An event's level is the highest digit in which its key differs from the last key popped, and its
// bucket is the value of that digit. Popping from a bucket spreads its events over the lower
// levels.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "replay/support/append.h"

namespace foretrace {

template <class Item>
class EventQueue {
 public:
  struct Event {
    uint64_t key;
    Item item;
  };
  static constexpr uint64_t kEmpty = ~uint64_t{0};

  void push(uint64_t key, Item item) { file({std::max(key, last_), item}); }

  // Returns the smallest key, or kEmpty if the queue is empty.
  [[nodiscard]] uint64_t next() const { return taken_ < due_.size() ? last_ : least_; }

  // Returns the events with the smallest key, in the order in which pop() will return them. The
  // caller may reorder them. `soon` is called with upcoming events, a few at a time, so that the
  // caller can prefetch their data.
  template <class Soon>
  std::span<Event> due(const Soon& soon) {
    if (taken_ == due_.size()) {
      due_.clear();
      taken_ = shown_ = 0;
      take_lowest(soon);
    }
    return std::span(due_).subspan(taken_);
  }

  template <class Soon>
  Item pop(const Soon& soon) {
    due(soon);
    if (taken_ == shown_ && due_.size() - taken_ >= kFewestShown) {
      shown_ = std::min(due_.size(), taken_ + kMostShown);
      soon(std::span<const Event>(due_).subspan(taken_, shown_ - taken_));
    }
    return due_[taken_++].item;
  }
  Item pop() {
    return pop([](std::span<const Event>) {});
  }

 private:
  static constexpr unsigned kDigitBits = 6;
  static constexpr unsigned kDigits = 1 << kDigitBits;
  static constexpr unsigned kLevels = (64 + kDigitBits - 1) / kDigitBits;
  static constexpr size_t kFewestShown = 4;
  static constexpr size_t kMostShown = 96;
  // An emptied bucket frees its memory if it has room for more events than this. Otherwise every
  // bucket could end up keeping the memory of a large burst.
  static constexpr size_t kMostRoomKept = 1 << 12;

  struct Bucket {
    std::vector<Event> events;
    uint64_t least = kEmpty;
  };

  [[nodiscard]] unsigned lowest() const {
    const unsigned level = std::countr_zero(levels_);
    return level * kDigits + std::countr_zero(digits_[level]);
  }

  [[gnu::always_inline]] void file(Event event) {
    if (event.key == last_) return append(due_, event.key, event.item);
    const unsigned level = (63U - std::countl_zero(event.key ^ last_)) / kDigitBits;
    const unsigned digit = (event.key >> level * kDigitBits) % kDigits;
    Bucket& bucket = buckets_[level * kDigits + digit];
    append(bucket.events, event.key, event.item);
    bucket.least = std::min(bucket.least, event.key);
    least_ = std::min(least_, event.key);
    digits_[level] |= uint64_t{1} << digit;
    levels_ |= 1U << level;
  }

  // Passes the events in `first` to `soon`, with as many of the level's next buckets as fit in
  // kMostShown events.
  template <class Soon>
  void show(unsigned level, const std::vector<Event>& first, const Soon& soon) {
    if (first.size() < kFewestShown && digits_[level] == 0) return;
    showing_ = first;
    shown_up_to_ = last_;
    for (uint64_t digits = digits_[level]; digits != 0; digits &= digits - 1) {
      const Bucket& bucket = buckets_[level * kDigits + std::countr_zero(digits)];
      if (showing_.size() + bucket.events.size() > kMostShown) break;
      showing_.insert(showing_.end(), bucket.events.begin(), bucket.events.end());
      shown_up_to_ = bucket.least;
    }
    shown_up_to_ |= (uint64_t{1} << level * kDigitBits) - 1;
    soon(std::span<const Event>(showing_));
  }

  template <class Soon>
  void take_lowest(const Soon& soon) {
    const unsigned index = lowest();
    const unsigned level = index / kDigits;
    digits_[level] &= digits_[level] - 1;
    levels_ ^= (digits_[level] == 0 ? 1U : 0U) << level;
    auto& [events, least] = buckets_[index];
    last_ = std::exchange(least, kEmpty);
    if (last_ > shown_up_to_ && events.size() <= kMostShown) show(level, events, soon);
    shown_ = last_ <= shown_up_to_ ? ~size_t{0} : 0;
    least_ = levels_ == 0 ? kEmpty : buckets_[lowest()].least;
    for (const Event& event : events) file(event);
    events.clear();
    if (events.capacity() > kMostRoomKept) events.shrink_to_fit();
  }

  uint64_t last_ = 0;
  uint64_t least_ = kEmpty;  // of all buckets
  uint64_t shown_up_to_ = 0;
  // The events whose key equals `last_`.
  std::vector<Event> due_;
  size_t taken_ = 0;
  size_t shown_ = 0;
  std::vector<Event> showing_;
  // Bit masks of the non-empty levels, and of each level's non-empty buckets.
  unsigned levels_ = 0;
  std::array<uint64_t, kLevels> digits_{};
  std::array<Bucket, size_t{kLevels} * kDigits> buckets_;
};

}  // namespace foretrace
