// Messages in flight, and the table in which sends and receives find each other.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "replay/mpi/costs.h"
#include "replay/ops/envelope.h"
#include "replay/support/id_table.h"
#include "replay/support/pool.h"
#include "replay/support/prefetch.h"

namespace foretrace {

// The sender's end of a one-sided access is its completion at the origin, and the receiver's end
// the origin's learning that it is complete at the target.
struct alignas(64) Message {
  enum class Leg : uint8_t { kTwoSided, kToTarget, kBack, kProbe, kThreadEnd };

  struct End {
    Time posted = kNever;
    Time done = kNever;
  };

  Envelope envelope;
  const Transport* transport = nullptr;  // once it is sent
  Bytes bytes = 0;
  std::array<End, 2> ends;
  // To the transport: the data, or the request. Not known while the two ranks are not connected.
  Time handed_over = kNever;
  // When the sender heard the answer to a request with an overhead of its own, or when the receiver
  // noticed an eager message that it has to acknowledge, or the target an access that lay waiting.
  Time answered = kNever;
  std::array<uint32_t, 2> waiters{kNone, kNone};
  uint32_t sending_stream = kNone;
  uint32_t receiving_stream = kNone;
  uint32_t probe = kNone;  // the promise of one that waits for it
  uint32_t call = 0;       // the sender's
  Bytes to_fetch = 0;
  uint32_t serial = 0;  // among those of its actor
  Leg leg = Leg::kTwoSided;
  bool rendezvous = false;
  bool acknowledged : 1 = false;
  bool in_stream : 1 = false;
  bool is_combined : 1 = false;  // by a reduction
  bool is_buffered : 1 = false;
  // The sender, the receiver and the network each let go once.
  uint8_t holders = 3;

  // Breaks ties among the messages from one rank, which their ids cannot: those depend on which
  // rank ran first. A stream's go as it sent them, then the rank's replies to others' accesses, and
  // then those of collectives that run on their own.
  [[nodiscard]] uint64_t order() const {
    const uint32_t actor = sending_stream != kNone ? sending_stream
                                                   : 1U << 31 | envelope.communicator << 16 |
                                                         (envelope.sequence & 0xFFFF);
    const uint32_t is_reply = leg == Leg::kBack ? 1U << 30 : 0;
    return uint64_t{actor | is_reply} << 32 | serial;
  }
};

// One end of a message.
struct Request {
  uint32_t message : 31;
  uint32_t side : 1;
};

class Messages {
 public:
  explicit Messages(Rank ranks) : mailboxes_(std::bit_ceil(ranks)) {}

  Message& operator[](uint32_t id) { return pool_[id]; }
  const Message& operator[](uint32_t id) const { return pool_[id]; }

  uint32_t create() {
    const uint32_t id = pool_.take();
    static constexpr Message kFresh;
    pool_[id] = kFresh;
    return id;
  }

  void release(uint32_t id) {
    if (--pool_[id].holders == 0) pool_.give_back(id);
  }

  // The first to come creates the message, and the second end takes it out of the table.
  uint32_t meet(const Envelope& envelope, bool is_end = true) {
    const uint32_t hash = envelope.hash();
    const auto is_it = [&](uint32_t id) { return pool_[id].envelope == envelope; };
    const auto is_second = [&](uint32_t id) {
      const auto& [sender, receiver] = pool_[id].ends;
      return is_end && (sender.posted != kNever || receiver.posted != kNever);
    };
    Mailbox& box = mailboxes_[box_of(envelope.to)];
    for (uint32_t nth = 0; nth < box.count; ++nth) {
      const auto [own_hash, id] = box.entries[nth];
      if (own_hash != hash) continue;
      prefetch<sizeof(Message)>(&pool_[id]);
      if (!is_it(id)) continue;
      if (is_second(id)) box.entries[nth] = box.entries[--box.count];
      return id;
    }
    const bool is_full = box.count == box.entries.size();
    IdTable::Entry* entry = is_full || box.elsewhere > 0 ? &overflow_.find(hash, is_it) : nullptr;
    if (const uint32_t id = entry != nullptr ? entry->id : kNone; id != kNone) {
      if (!is_second(id)) return id;
      overflow_.erase(*entry);
      --box.elsewhere;
      return id;
    }
    const uint32_t id = create();
    pool_[id].envelope = envelope;
    if (is_full) {
      overflow_.put(*entry, {hash, id});
      ++box.elsewhere;
    } else {
      box.entries[box.count++] = {hash, id};
    }
    return id;
  }

  void prefetch_mailbox(Rank rank) const { prefetch(&mailboxes_[box_of(rank)]); }
  void prefetch_unmatched(Rank rank) const {
    const Mailbox& box = mailboxes_[box_of(rank)];
    for (uint32_t nth = 0; nth < box.count; ++nth)
      prefetch<sizeof(Message)>(&pool_[box.entries[nth].id]);
  }

  template <class Visit>
  void each_unmatched(const Visit& visit) const {
    for (const Mailbox& box : mailboxes_) {
      for (uint32_t nth = 0; nth < box.count; ++nth) visit(pool_[box.entries[nth].id]);
    }
    overflow_.each([&](uint32_t id) { visit(pool_[id]); });
  }

 private:
  // The first few unmatched messages for one rank share a cache line.
  struct alignas(64) Mailbox {
    uint32_t count = 0;
    uint32_t elsewhere = 0;
    std::array<IdTable::Entry, 7> entries;
  };

  [[nodiscard]] size_t box_of(Rank rank) const { return rank & (mailboxes_.size() - 1); }

  Pool<Message> pool_;
  LargeVector<Mailbox> mailboxes_;
  IdTable overflow_;
};

}  // namespace foretrace
