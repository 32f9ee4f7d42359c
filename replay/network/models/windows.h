// An event queue for a model whose parts, its cells, cannot affect each other within a window of
// time. It runs each window cell by cell instead of in the order of time. A cell's state is then
// loaded once for all its events, and the data of the next cells can be fetched ahead.
//
// An event for another cell must lie after the current window. Events of one cell with the same key
// run in the order of pushing, unless `is_before` orders them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <span>
#include <vector>

#include "replay/support/assert.h"
#include "replay/support/divisor.h"
#include "replay/support/event_queue.h"
#include "replay/support/radix_sort.h"
#include "replay/support/units.h"

namespace foretrace {

template <class Item>
class Windows {
 public:
  // The key's upper half is the cell. Its lower half is twice the time since the window's start,
  // plus one for an event that is late within its instant.
  using Event = EventQueue<Item>::Event;
  static constexpr Time kLongest{1 << 25};

  explicit Windows(Time length) : length_(static_cast<uint32_t>(length.count())) {}

  [[gnu::always_inline]] void push(uint32_t cell, Time time, bool is_late, Item item) {
    const auto ahead = static_cast<uint64_t>((time - start_).count());
    if (ahead >= uint64_t{kRing} * length_.value()) [[unlikely]]
      return push_far(cell, time, is_late, item);
    const uint32_t windows = static_cast<uint32_t>(ahead) / length_;
    const Event event{key_of(cell, ahead - uint64_t{windows} * length_.value(), is_late), item};
    if (windows == 0 && is_running_) return push_soon(event);
    const uint32_t place = (current_ + windows) % kRing;
    ring_[place].push_back(event);
    used_ |= uint64_t{1} << place;
  }

  // Returns the start of the next window that has events.
  [[nodiscard]] Time next() const {
    const uint64_t used = std::rotr(used_, static_cast<int>(current_ % kRing));
    const Time near = used == 0 ? kNever : start_ + length() * std::countr_zero(used);
    return far_.empty() ? near : std::min(near, length() * far_.begin()->first);
  }

  // Runs that window, and returns its number of events. `happen(time, item, is_alone)` is told
  // whether the cell has no other event at this time. `soon` gets upcoming events to prefetch.
  size_t run(const auto& soon, const auto& is_before, const auto& happen) {
    take_next();
    is_running_ = true;
    size_t shown = 0;
    for (size_t first = 0, end = 0; first < due_.size(); first = end) {
      const uint64_t cell = due_[first].key >> 32;
      while (end < due_.size() && due_[end].key >> 32 == cell) ++end;
      if (end > shown) {
        const size_t more = std::min(due_.size(), std::max(end, shown + kShown)) - shown;
        soon(std::span<const Event>(due_).subspan(shown, more));
        shown += more;
      }
      run_cell(std::span(due_).subspan(first, end - first), is_before, happen);
    }
    is_running_ = false;
    return due_.size();
  }

 private:
  static constexpr uint32_t kRing = 64;
  static constexpr size_t kShown = 64;

  static uint64_t key_of(uint64_t cell, uint64_t offset, bool is_late) {
    return cell << 32 | (2 * offset + (is_late ? 1 : 0));
  }
  [[nodiscard]] Time length() const { return Time{length_.value()}; }

  [[gnu::noinline]] void push_far(uint32_t cell, Time time, bool is_late, Item item) {
    far_[time / length()].push_back({key_of(cell, (time % length()).count(), is_late), item});
  }

  void push_soon(const Event& event) {
    soon_.push_back(event);
    auto place = soon_.end() - 1;
    for (; place != soon_.begin() && place[-1].key <= event.key; --place) *place = place[-1];
    *place = event;
  }

  [[gnu::noinline]] void take_next() {
    start_ = next();
    current_ = start_ / length();
    std::vector<Event>& near = ring_[current_ % kRing];
    used_ &= ~(uint64_t{1} << current_ % kRing);
    due_.clear();
    if (auto far = far_.extract(static_cast<int64_t>(current_))) due_ = std::move(far.mapped());
    if (due_.empty()) {
      due_.swap(near);
    } else {
      due_.insert(due_.end(), near.begin(), near.end());
    }
    // The room moves on to a near window, so that not every place of the ring ends up large.
    near.clear();
    for (uint32_t ahead = 1; ahead < kRing && near.capacity() > kShown; ++ahead) {
      std::vector<Event>& later = ring_[(current_ + ahead) % kRing];
      if (later.capacity() >= near.capacity() / 2) continue;
      near.assign(later.begin(), later.end());
      near.swap(later);
      near.clear();
    }
    sort_by_cell();
  }

  void sort_by_cell() {
    const auto cell_of = [](const Event& event) { return static_cast<uint32_t>(event.key >> 32); };
    uint32_t cells = 0;
    for (const Event& event : due_) cells |= cell_of(event);
    radix_sort(std::span(due_), cell_of, cells, spare_);
  }

  static void insert_in_order(std::span<Event> events, const auto& is_before) {
    constexpr size_t kMostInserted = 64;
    const auto precedes = [&](const Event& one, const Event& other) {
      return one.key < other.key || (one.key == other.key && is_before(one.item, other.item));
    };
    if (events.size() > kMostInserted) {
      std::ranges::stable_sort(events, precedes);
      return;
    }
    for (size_t nth = 1; nth < events.size(); ++nth) {
      const Event event = events[nth];
      size_t place = nth;
      for (; place > 0 && precedes(event, events[place - 1]); --place)
        events[place] = events[place - 1];
      events[place] = event;
    }
  }

  void run_cell(std::span<Event> events, const auto& is_before, const auto& happen) {
    constexpr uint64_t kNoKey = ~uint64_t{0};
    insert_in_order(events, is_before);
    const auto listed = [&] { return events.empty() ? kNoKey : events[0].key; };
    const auto pushed = [&] { return soon_.empty() ? kNoKey : soon_.back().key; };
    for (uint64_t last = kNoKey; !events.empty() || !soon_.empty();) {
      if (soon_.size() > 1 && soon_.end()[-2].key == pushed()) bring_first_up(is_before);
      const bool is_pushed = pushed() < listed() ||
                             (pushed() == listed() && is_before(soon_.back().item, events[0].item));
      const Event event = is_pushed ? soon_.back() : events[0];
      if (is_pushed) {
        soon_.pop_back();
      } else {
        events = events.subspan(1);
      }
      const bool is_alone = event.key != last && event.key / 2 != std::min(listed(), pushed()) / 2;
      last = event.key;
      happen(start_ + Time{static_cast<uint32_t>(event.key) / 2}, event.item, is_alone);
    }
  }

  void bring_first_up(const auto& is_before) {
    for (auto other = soon_.rbegin() + 1; other != soon_.rend() && other->key == soon_.back().key;
         ++other) {
      if (is_before(other->item, soon_.back().item)) std::swap(*other, soon_.back());
    }
  }

  Divisor length_;
  uint64_t current_ = 0;  // the number of the window that ran last
  Time start_{};
  bool is_running_ = false;
  std::array<std::vector<Event>, kRing> ring_;
  uint64_t used_ = 0;                          // a bit for each place of the ring that has events
  std::map<int64_t, std::vector<Event>> far_;  // by window
  std::vector<Event> due_, spare_;
  std::vector<Event> soon_;  // what the running cell has pushed into this window, the latest first
};

}  // namespace foretrace
