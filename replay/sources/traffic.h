// Who sends how much to whom, over the application's point-to-point messages.
#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <vector>

#include "replay/core/interrupt.h"
#include "replay/core/source.h"

namespace foretrace {

// One row for each sender, receiver and size class. A class is the sizes of one bit width.
struct Traffic {
  std::vector<Rank> sender, receiver;
  std::vector<Bytes> size_below;
  std::vector<uint64_t> messages;
  std::vector<Bytes> bytes;
};

inline Traffic count_traffic(Source& source) {
  Traffic traffic;
  InterruptPoll poll;
  for (uint32_t stream = 0; stream < source.streams().size(); ++stream) {
    std::map<std::pair<Rank, Bytes>, std::pair<uint64_t, Bytes>> sums;
    for (Op op; source.next(stream, op); poll()) {
      if (op.kind != OpKind::kSend) continue;
      auto& [messages, bytes] = sums[{op.peer, std::bit_ceil(op.bytes + 1)}];
      ++messages;
      bytes += op.bytes;
    }
    for (const auto& [key, sum] : sums) {
      traffic.sender.push_back(source.streams()[stream].rank);
      traffic.receiver.push_back(key.first);
      traffic.size_below.push_back(key.second);
      traffic.messages.push_back(sum.first);
      traffic.bytes.push_back(sum.second);
    }
  }
  return traffic;
}

}  // namespace foretrace
