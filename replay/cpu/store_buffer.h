// Finds the earlier store that a load must wait for.
//
// A load that lies within one store gets its value by forwarding. A load that only overlaps a store
// waits until that store has retired and reached the cache. Many cores first compare only
// the offsets in the page, so a load at the offset of a pending store elsewhere is issued twice.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace foretrace {

class StoreBuffer {
 public:
  struct Store {
    uint64_t address = 0;
    uint64_t end = 0;
    double forwarded = 0;  // when a load within the store can have the value
    double written = 0;    // when any other load can
  };

  void add(const Store& store) {
    each_word(store.address, store.end, [&](Store& entry) { entry = store; });
    at_offset_[(store.end - 1) / kWordBytes % kPageWords] = store;
    at_line_[store.address / kLineBytes % at_line_.size()] = store;
  }

  // Returns the earliest time at which a load of these bytes has its value, as far as stores go.
  double value_at(uint64_t address, uint64_t end) {
    double time = 0;
    each_word(address, end, [&](const Store& store) {
      if (store.address >= end || store.end <= address) return;
      const bool is_within = store.address <= address && end <= store.end;
      time = std::max(time, is_within ? store.forwarded : store.written);
    });
    return time;
  }

  // Returns whether a load starts in the last word of a pending store, but on another page.
  [[nodiscard]] bool aliases(uint64_t address, double now) const {
    const Store& store = at_offset_[address / kWordBytes % kPageWords];
    return store.forwarded > now && (store.end - 1) / kWordBytes != address / kWordBytes &&
           (address - store.address) % (kPageWords * kWordBytes) < store.end - store.address;
  }

  // Returns whether a store that is not yet written has the same line on another page.
  [[nodiscard]] bool aliases_split(uint64_t address, double now) const {
    const Store& store = at_line_[address / kLineBytes % at_line_.size()];
    return store.written > now && store.address / kLineBytes != address / kLineBytes;
  }

 private:
  static constexpr uint64_t kLineBytes = 64;
  static constexpr uint64_t kWordBytes = 8;
  static constexpr uint64_t kPageWords = 512;
  static constexpr uint64_t kWords = 1 << 12;
  // Of a longer access, such as a memcpy, only the start is followed.
  static constexpr uint64_t kMostWords = 8;

  // Each word of 8 B remembers its last store. Arrays that lie a power of two apart get different
  // entries.
  template <class Visit>
  void each_word(uint64_t address, uint64_t end, const Visit& visit) {
    const uint64_t first = address >> 3;
    const uint64_t last = std::min((end - 1) >> 3, first + kMostWords - 1);
    for (uint64_t word = first; word <= last; ++word) {
      visit(stores_[(word + (word >> 9) * 0x9E5) % kWords]);
    }
  }

  std::vector<Store> stores_ = std::vector<Store>(kWords);
  std::vector<Store> at_offset_ = std::vector<Store>(kPageWords);
  std::array<Store, kPageWords * kWordBytes / kLineBytes> at_line_;
};

}  // namespace foretrace
