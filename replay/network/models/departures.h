// Holds transfers until their start time, and in-order transfers until the previous transfer
// between the same two ranks has left.
//
// Transfers with the same start time leave sorted by sender and then by Transfer::order, whatever
// the order in which they were announced. A network model therefore sees the same sequence no
// matter which rank ran first, provided that it never compares transfer ids.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "replay/network/fabric.h"
#include "replay/network/transfer.h"
#include "replay/support/event_queue.h"
#include "replay/support/hashing.h"
#include "replay/support/id_table.h"
#include "replay/support/prefetch.h"
#include "replay/support/radix_sort.h"

namespace foretrace {

// `Progress` is the state that the network model keeps for each transfer.
template <class Progress>
class Departures {
 public:
  struct Order {
    uint32_t next = kNone;
    bool is_listed = false;
  };
  struct Entry {
    Transfer transfer;
    Progress progress;
    Order order;
  };

  void reserve(size_t entries) { entries_.reserve(entries); }
  Entry& operator[](uint32_t id) { return entries_[id]; }

  [[gnu::always_inline]] uint32_t announce(const Transfer& transfer, Progress progress = {}) {
    const uint32_t id = keep(transfer, std::move(progress));
    starts_.push(transfer.start.count(), {transfer.from, id});
    senders_ |= transfer.from;
    return id;
  }
  // Adds an entry for a transfer that does not leave from here.
  [[gnu::always_inline]] uint32_t keep(const Transfer& transfer, Progress progress = {}) {
    const uint32_t id = entries_.take();
    entries_[id] = {transfer, std::move(progress), {}};
    return id;
  }

  [[nodiscard]] Time next(Time now) const {
    if (!unblocked_.empty()) return now;
    const uint64_t start = starts_.next();
    return start == Starts::kEmpty ? kNever : Time{start};
  }

  // Calls `depart(id)` for each transfer that may leave by `now`. Also passes the next few message
  // ids to `expects`, for prefetching. Without `kInOrder`, depart() must ask is_first_in_order().
  template <bool kInOrder = true, class Depart, class Expects>
  void release(const Fabric& fabric, Time now, const Depart& depart, const Expects& expects) {
    // NOLINTNEXTLINE(modernize-loop-convert): depart() can append to unblocked_.
    for (size_t nth = 0; nth < unblocked_.size(); ++nth) depart(unblocked_[nth]);
    unblocked_.clear();
    const auto soon = [&](std::span<const Event> starts) {
      for (const Event& start : starts) prefetch<sizeof(Entry)>(&entries_[start.item.id]);
      expected_.clear();
      upcoming_.clear();
      for (const Event& start : starts) {
        const Transfer& transfer = entries_[start.item.id].transfer;
        expected_.push_back(transfer.message);
        upcoming_.push_back({transfer.from, transfer.to});
        fabric.prefetch_node_of(transfer.from);
        fabric.prefetch_node_of(transfer.to);
        if (kInOrder) last_in_order_.prefetch_place(hash_of(start.item.id));
      }
      expects(expected_);
    };
    while (starts_.next() <= static_cast<uint64_t>(now.count())) {
      std::span<Event> due = starts_.due(soon);
      if (due.size() > 1) radix_sort(due, sender_of, senders_, spare_);
      for (size_t sorted = 0; !due.empty(); --sorted, due = due.subspan(1)) {
        if (sorted == 0) sorted = sort_first_senders(due);
        if (const uint32_t id = starts_.pop(soon).id; !kInOrder || is_first_in_order(id))
          depart(id);
      }
    }
  }

  // Returns the senders and receivers of the messages that `expects` got last.
  [[nodiscard]] std::span<const std::array<Rank, 2>> upcoming() const { return upcoming_; }

  // Returns whether the transfer may leave. If not, it is released again once the one before it has
  // left. Only transfers for which this was called hold later ones back.
  bool is_first_in_order(uint32_t id) {
    if (!entries_[id].transfer.in_order || std::exchange(entries_[id].order.is_listed, true))
      return true;
    const uint64_t ranks = ranks_of(id);
    const auto hash = hash_of(id);
    IdTable::Entry& last =
        last_in_order_.find(hash, [&](uint32_t other) { return ranks_of(other) == ranks; });
    if (last.id == kNone) {
      last_in_order_.put(last, {hash, id});
      return true;
    }
    entries_[std::exchange(last.id, id)].order.next = id;
    return false;
  }

  // Records that a transfer's last byte has left, which unblocks the next in-order transfer.
  void has_left(uint32_t id) {
    if (entries_[id].order.next != kNone) {
      unblocked_.push_back(entries_[id].order.next);
    } else if (entries_[id].order.is_listed) {
      last_in_order_.erase(hash_of(id), id);
    }
  }
  void forget(uint32_t id) { entries_.give_back(id); }

 private:
  struct Start {
    Rank from;
    uint32_t id;
  };
  using Starts = EventQueue<Start>;
  using Event = Starts::Event;

  static constexpr auto sender_of = [](const Event& start) { return start.item.from; };

  // Sorts the first sender's entries in `starts` by Transfer::order, and returns their number.
  size_t sort_first_senders(std::span<Event> starts) {
    const auto order = [&](const Event& start) { return entries_[start.item.id].transfer.order; };
    size_t count = 1;
    bool is_sorted = true;
    for (; count < starts.size() && sender_of(starts[count]) == sender_of(starts[0]); ++count) {
      is_sorted &= order(starts[count - 1]) < order(starts[count]);
    }
    if (!is_sorted) std::ranges::sort(starts.first(count), {}, order);
    return count;
  }

  [[nodiscard]] uint64_t ranks_of(uint32_t id) const {
    return uint64_t{entries_[id].transfer.from} << 32 | entries_[id].transfer.to;
  }

  [[nodiscard]] uint32_t hash_of(uint32_t id) const { return mix(0, ranks_of(id)); }

  Pool<Entry> entries_;
  Starts starts_;
  Rank senders_ = 0;  // bitwise OR of all sending ranks, for the radix sort
  std::vector<Event> spare_;
  IdTable last_in_order_;
  std::vector<uint32_t> unblocked_;
  SmallVector<uint32_t, 1> expected_;
  SmallVector<std::array<Rank, 2>, 1> upcoming_;
};

}  // namespace foretrace
