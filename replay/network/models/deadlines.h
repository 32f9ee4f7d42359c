// A binary min-heap of items ordered by time, which allows an item's time to be changed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "replay/support/pool.h"
#include "replay/support/units.h"

namespace foretrace {

class Deadlines {
 public:
  [[nodiscard]] Time next() const { return heap_.empty() ? kNever : heap_.front().time; }
  [[nodiscard]] uint32_t first() const { return heap_.front().item; }

  void set(uint32_t item, Time time) {
    if (item >= places_.size()) places_.resize(item + 1, kNone);
    if (places_[item] == kNone) {
      places_[item] = static_cast<uint32_t>(heap_.size());
      heap_.emplace_back();
    }
    settle(places_[item], {time, item});
  }

  uint32_t pop() {
    const uint32_t item = heap_.front().item;
    const Entry last = heap_.back();
    heap_.pop_back();
    if (!heap_.empty()) replace_first(last);
    places_[item] = kNone;
    return item;
  }

 private:
  struct Entry {
    Time time;
    uint64_t item;  // without padding, an entry is copied in one piece
  };

  void put(size_t place, Entry entry) {
    heap_[place] = entry;
    places_[entry.item] = static_cast<uint32_t>(place);
  }

  // Returns `left` or the place after it, without a branch that the CPU could not predict.
  [[nodiscard]] size_t earlier_twin(size_t left) const {
    const size_t right = std::min(left + 1, heap_.size() - 1);
    return left + static_cast<size_t>(heap_[right].time < heap_[left].time);
  }

  // The heap's last entry mostly belongs near the leaves, so its place is sought from there.
  void replace_first(Entry entry) {
    size_t place = 0;
    for (size_t child = 1; child < heap_.size(); child = 2 * place + 1) {
      child = earlier_twin(child);
      put(std::exchange(place, child), heap_[child]);
    }
    for (; place > 0 && entry.time <= heap_[(place - 1) / 2].time; place = (place - 1) / 2)
      put(place, heap_[(place - 1) / 2]);
    put(place, entry);
  }

  void settle(size_t place, Entry entry) {
    for (; place > 0 && entry.time < heap_[(place - 1) / 2].time; place = (place - 1) / 2) {
      put(place, heap_[(place - 1) / 2]);
    }
    for (size_t child = 2 * place + 1; child < heap_.size(); child = 2 * place + 1) {
      child = earlier_twin(child);
      if (entry.time <= heap_[child].time) break;
      put(place, heap_[child]);
      place = child;
    }
    put(place, entry);
  }

  std::vector<Entry> heap_;
  std::vector<uint32_t> places_;
};

}  // namespace foretrace
