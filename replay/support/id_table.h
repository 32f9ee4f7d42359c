// A hash table of ids whose keys are stored elsewhere, such as in a Pool. It uses open addressing
// with linear probing.
#pragma once

#include <cstdint>

#include "replay/support/pool.h"
#include "replay/support/prefetch.h"

namespace foretrace {

class IdTable {
 public:
  struct Entry {
    uint32_t hash = 0;
    uint32_t id = kNone;
  };

  // Returns the entry whose id satisfies `has_key`, or else an empty entry to pass to put(). The
  // reference is valid until the table changes.
  template <class HasKey>
  [[gnu::always_inline]] Entry& find(uint32_t hash, const HasKey& has_key) {
    for (size_t place = hash & mask_;; place = (place + 1) & mask_) {
      Entry& entry = entries_[place];
      if (entry.id == kNone || (entry.hash == hash && has_key(entry.id))) return entry;
    }
  }

  void prefetch_place(uint32_t hash) const { prefetch(&entries_[hash & mask_]); }

  void put(Entry& empty, Entry entry) {
    empty = entry;
    if (++used_ * 3 > mask_) grow();
  }

  // Removes an entry. Later entries shift back into the gap, unless that would put them before
  // their home slot.
  void erase(Entry& entry) {
    auto gap = static_cast<size_t>(&entry - entries_.data());
    for (size_t at = (gap + 1) & mask_; entries_[at].id != kNone; at = (at + 1) & mask_) {
      if (((at - entries_[at].hash) & mask_) < ((at - gap) & mask_)) continue;
      entries_[gap] = entries_[at];
      gap = at;
    }
    entries_[gap] = {};
    --used_;
  }
  void erase(uint32_t hash, uint32_t id) {
    erase(find(hash, [&](uint32_t other) { return other == id; }));
  }

  template <class Visit>
  void each(const Visit& visit) const {
    for (const Entry& entry : entries_) {
      if (entry.id != kNone) visit(entry.id);
    }
  }

 private:
  static constexpr size_t kSmallest = 64;

  [[gnu::noinline]] void grow() {
    LargeVector<Entry> old(2 * entries_.size());
    old.swap(entries_);
    mask_ = entries_.size() - 1;
    for (const Entry& entry : old) {
      if (entry.id != kNone) find(entry.hash, [](uint32_t) { return false; }) = entry;
    }
  }

  LargeVector<Entry> entries_ = LargeVector<Entry>(kSmallest);
  size_t mask_ = kSmallest - 1;
  size_t used_ = 0;
};

}  // namespace foretrace
