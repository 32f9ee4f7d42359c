// Transfers that wait for their start, or for the one before them between the same two ranks.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "replay/core/event_queue.h"
#include "replay/core/hashing.h"
#include "replay/core/id_table.h"
#include "replay/core/prefetch.h"
#include "replay/network/transfer.h"

namespace foretrace {

// `Progress` is what the model keeps of each transfer.
template <class Progress>
class Departures {
 public:
  struct Entry {
    Transfer transfer;
    Progress progress;
    uint32_t next_in_order;
  };

  Entry& operator[](uint32_t id) { return entries_[id]; }

  void announce(const Transfer& transfer) {
    const uint32_t id = entries_.take();
    entries_[id] = {transfer, {}, kNone};
    starts_.push(transfer.start.count(), id);
  }

  [[nodiscard]] Time next(Time now) const {
    if (!unblocked_.empty()) return now;
    const uint64_t start = starts_.next();
    return start == Starts::kEmpty ? kNever : Time{start};
  }

  // Calls `depart(id)` for each that may leave by `now`, and `expects` with the next few messages.
  template <class Depart, class Expects>
  void release(Time now, const Depart& depart, const Expects& expects) {
    // NOLINTNEXTLINE(modernize-loop-convert): one that leaves at once unblocks another.
    for (size_t nth = 0; nth < unblocked_.size(); ++nth) depart(unblocked_[nth]);
    unblocked_.clear();
    const auto soon = [&](std::span<const Starts::Event> starts) {
      for (const Starts::Event& start : starts) prefetch<sizeof(Entry)>(&entries_[start.item]);
      expected_.clear();
      for (const Starts::Event& start : starts) {
        expected_.push_back(entries_[start.item].transfer.message);
        last_in_order_.prefetch_place(hash_of(start.item));
      }
      expects(expected_);
    };
    while (starts_.next() <= static_cast<uint64_t>(now.count())) {
      if (const uint32_t id = starts_.pop(soon); is_first_in_order(id)) depart(id);
    }
  }

  // Its last byte has left.
  void has_left(uint32_t id) {
    if (entries_[id].next_in_order != kNone) {
      unblocked_.push_back(entries_[id].next_in_order);
    } else if (entries_[id].transfer.in_order) {
      last_in_order_.erase(hash_of(id), id);
    }
  }
  void forget(uint32_t id) { entries_.give_back(id); }

 private:
  using Starts = EventQueue<uint32_t>;

  [[nodiscard]] uint64_t ranks_of(uint32_t id) const {
    return uint64_t{entries_[id].transfer.from} << 32 | entries_[id].transfer.to;
  }

  [[nodiscard]] uint32_t hash_of(uint32_t id) const { return mix(0, ranks_of(id)); }

  bool is_first_in_order(uint32_t id) {
    if (!entries_[id].transfer.in_order) return true;
    const uint64_t ranks = ranks_of(id);
    const auto hash = hash_of(id);
    IdTable::Entry& last =
        last_in_order_.find(hash, [&](uint32_t other) { return ranks_of(other) == ranks; });
    if (last.id == kNone) {
      last_in_order_.put(last, {hash, id});
      return true;
    }
    entries_[std::exchange(last.id, id)].next_in_order = id;
    return false;
  }

  Pool<Entry> entries_;
  Starts starts_;
  IdTable last_in_order_;
  std::vector<uint32_t> unblocked_;
  std::vector<uint32_t> expected_;
};

}  // namespace foretrace
