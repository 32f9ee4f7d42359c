// Sums the transfers that have the same sender, receiver, call, hop count and size class.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "replay/history/outcome.h"
#include "replay/support/hashing.h"
#include "replay/support/id_table.h"
#include "replay/support/interrupt.h"
#include "replay/support/sum.h"

namespace foretrace {

struct Pair {
  struct Key {
    Rank sender;
    Rank receiver;
    uint32_t call;
    uint32_t hops;
    uint8_t collective;
    uint8_t size_bits;

    auto operator<=>(const Key&) const = default;
  };

  Key key;
  uint64_t messages = 0;
  Bytes bytes = 0;
  Wide transfer_ps = 0;
};

// Returns the sums in the order of their keys.
inline std::vector<Pair> sum_pairs(const TransferRows& log) {
  const auto hash = [](const Pair::Key& key) {
    return mix(mix(uint64_t{key.sender} << 32 | key.receiver, key.call),
               uint64_t{key.hops} << 8 | key.size_bits);
  };
  IdTable rows;
  std::vector<Pair> pairs;
  InterruptPoll poll;
  for (const LoggedTransfer& each : log) {
    poll();
    const Pair::Key key{each.sender,     each.receiver,
                        each.call,       each.hops,
                        each.collective, static_cast<uint8_t>(std::bit_width(each.bytes))};
    const auto hashed = static_cast<uint32_t>(hash(key));
    IdTable::Entry& entry = rows.find(hashed, [&](uint32_t row) { return pairs[row].key == key; });
    const bool is_new = entry.id == kNone;
    Pair& pair = is_new ? pairs.emplace_back(key) : pairs[entry.id];
    if (is_new) rows.put(entry, {hashed, static_cast<uint32_t>(pairs.size() - 1)});
    ++pair.messages;
    add_bytes(pair.bytes, each.bytes);
    pair.transfer_ps += (each.arrived - each.started).count();
  }
  std::ranges::sort(pairs, {}, &Pair::key);
  return pairs;
}

}  // namespace foretrace
