// The table of unmatched messages, in which a send and its receive find each other.
#pragma once

#include <bit>

#include "replay/mpi/messages.h"
#include "replay/support/id_table.h"

namespace foretrace {

class Matching {
 public:
  Matching(Requests& requests, Rank ranks)
      : requests_(requests), mailboxes_(std::bit_ceil(ranks)) {}

  // Returns the request entry of the message with this envelope. The first caller creates the
  // message, and the second of its two ends removes it from the table. A probe passes false for
  // `is_end`.
  uint32_t meet(const Envelope& envelope, bool is_end = true) {
    const uint32_t hash = envelope.hash();
    const auto is_it = [&](uint32_t id) { return requests_.message(id).envelope == envelope; };
    const auto is_second = [&](uint32_t id) {
      const auto& [sender, receiver] = requests_.message(id).posted;
      return is_end && (sender != kNever || receiver != kNever);
    };
    Mailbox& box = mailboxes_[box_of(envelope.to)];
    for (uint32_t nth = 0; nth < box.count; ++nth) {
      const auto [own_hash, id] = box.entries[nth];
      if (own_hash != hash) continue;
      requests_.prefetch(id);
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
    const uint32_t id = requests_.create<Message, Message::kHolders>();
    requests_.message(id).envelope = envelope;
    if (is_full) {
      overflow_.put(*entry, {hash, id});
      ++box.elsewhere;
    } else {
      box.entries[box.count++] = {hash, id};
    }
    return id;
  }

  // Many messages of one round overflow their mailboxes. These two prefetch what meet() then needs:
  // first the place in the table, and later the message there.
  void prefetch_place(const Envelope& envelope) const { overflow_.prefetch_place(envelope.hash()); }
  void prefetch_message(const Envelope& envelope) {
    const uint32_t id = overflow_.find(envelope.hash(), [](uint32_t) { return true; }).id;
    if (id != kNone) requests_.prefetch(id);
  }
  void prefetch_mailbox(Rank rank) const { prefetch(&mailboxes_[box_of(rank)]); }
  void prefetch_unmatched(Rank rank) const {
    const Mailbox& box = mailboxes_[box_of(rank)];
    for (uint32_t nth = 0; nth < box.count; ++nth) requests_.prefetch(box.entries[nth].id);
  }

  void each_unmatched(const auto& visit) const {
    for (const Mailbox& box : mailboxes_) {
      for (uint32_t nth = 0; nth < box.count; ++nth) visit(requests_.message(box.entries[nth].id));
    }
    overflow_.each([&](uint32_t id) { visit(requests_.message(id)); });
  }

 private:
  // Holds the first few unmatched messages to one rank in a single cache line. `elsewhere` counts
  // the rank's further messages, which are in overflow_.
  struct alignas(64) Mailbox {
    uint32_t count = 0;
    uint32_t elsewhere = 0;
    std::array<IdTable::Entry, 7> entries;
  };

  [[nodiscard]] size_t box_of(Rank rank) const { return rank & (mailboxes_.size() - 1); }

  Requests& requests_;
  LargeVector<Mailbox> mailboxes_;
  IdTable overflow_;
};

}  // namespace foretrace
