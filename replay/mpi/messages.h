// Messages in flight, and the table in which sends and receives find each other.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "replay/core/op.h"
#include "replay/core/pool.h"
#include "replay/mpi/costs.h"

namespace foretrace {

// Unique to one message. A collective's steps have their round's label as the tag.
struct Envelope {
  static constexpr uint32_t kOneSided = kCollectiveNames.size() + 1;

  Rank from = 0;
  Rank to = 0;
  uint32_t communicator = 0;
  uint32_t tag = 0;
  uint32_t sequence = 0;
  // The Collective plus one, kOneSided, or 0 for the application's own message.
  uint32_t collective = 0;

  bool operator==(const Envelope&) const = default;
  struct Hash {
    size_t operator()(const Envelope& envelope) const { return envelope.hash(); }
  };

  [[nodiscard]] uint32_t hash() const {
    const auto pair = [](uint64_t high, uint64_t low) { return high << 32 | low; };
    const uint64_t mixed = pair(from, to) * 0x9E3779B97F4A7C15 +
                           pair(tag, sequence) * 0xC2B2AE3D27D4EB4F +
                           pair(communicator, collective) * 0x165667B19E3779F9;
    return static_cast<uint32_t>((mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 >> 32);
  }
};

enum Side : uint8_t { kSender, kReceiver };

// The sender's end of a one-sided access is its completion at the origin, and the receiver's end
// the origin's learning that it is complete at the target.
struct Message {
  enum class Leg : uint8_t { kTwoSided, kToTarget, kBack, kProbe };

  struct End {
    Time posted = kNever;
    Time done = kNever;
  };

  Envelope envelope;
  const Transport* transport = nullptr;  // once it is sent
  Bytes bytes = 0;
  std::array<End, 2> ends;
  Time handed_over{};  // to the transport: the data, or the request
  // When the sender heard the answer to a request with an overhead of its own, or when the receiver
  // noticed an eager message that it has to acknowledge.
  Time answered = kNever;
  std::array<uint32_t, 2> waiters{kNone, kNone};
  uint32_t sending_stream = kNone;
  uint32_t receiving_stream = kNone;
  uint32_t probe = kNone;  // the promise of one that waits for it
  uint32_t call = 0;       // the sender's
  Bytes to_fetch = 0;
  Leg leg = Leg::kTwoSided;
  bool rendezvous = false;
  bool acknowledged = false;
  bool in_stream = false;
  bool is_combined = false;  // by a reduction
  // The sender, the receiver and the network each let go once.
  uint8_t holders = 3;
};

// One end of a message.
struct Request {
  uint32_t message : 31;
  uint32_t side : 1;
};

class Messages {
 public:
  Message& operator[](uint32_t id) { return pool_[id]; }
  const Message& operator[](uint32_t id) const { return pool_[id]; }

  uint32_t create() {
    const uint32_t id = pool_.take();
    pool_[id] = {};
    return id;
  }

  void release(uint32_t id) {
    if (--pool_[id].holders == 0) pool_.give_back(id);
  }

  // The first to come creates the message, and the second end takes it out of the table.
  uint32_t meet(const Envelope& envelope, bool is_end = true) {
    const uint32_t hash = envelope.hash();
    size_t place = hash & mask();
    for (; table_[place].message != kNone; place = (place + 1) & mask()) {
      const Entry entry = table_[place];
      if (entry.hash == hash && pool_[entry.message].envelope == envelope) {
        const auto& [sender, receiver] = pool_[entry.message].ends;
        if (is_end && (sender.posted != kNever || receiver.posted != kNever)) erase(place);
        return entry.message;
      }
    }
    const uint32_t id = create();
    pool_[id].envelope = envelope;
    table_[place] = {hash, id};
    if (++unmatched_ * 4 > table_.size()) grow();
    return id;
  }

  template <class Visit>
  void each_unmatched(const Visit& visit) const {
    for (const Entry& entry : table_) {
      if (entry.message != kNone) visit(pool_[entry.message]);
    }
  }

 private:
  // Open addressing with linear probing.
  struct Entry {
    uint32_t hash = 0;
    uint32_t message = kNone;
  };

  [[nodiscard]] size_t mask() const { return table_.size() - 1; }

  // Later entries move up into the gap, unless that would put them before their own place.
  void erase(size_t gap) {
    for (size_t at = (gap + 1) & mask(); table_[at].message != kNone; at = (at + 1) & mask()) {
      if (((at - table_[at].hash) & mask()) < ((at - gap) & mask())) continue;
      table_[gap] = table_[at];
      gap = at;
    }
    table_[gap] = {};
    --unmatched_;
  }

  void grow() {
    std::vector<Entry> old(table_.size() * 2);
    old.swap(table_);
    for (const Entry& entry : old) {
      if (entry.message == kNone) continue;
      size_t place = entry.hash & mask();
      while (table_[place].message != kNone) place = (place + 1) & mask();
      table_[place] = entry;
    }
  }

  Pool<Message> pool_;
  std::vector<Entry> table_ = std::vector<Entry>(64);
  size_t unmatched_ = 0;
};

}  // namespace foretrace
