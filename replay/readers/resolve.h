// Turns one rank's drafts into operations that can be replayed without looking ahead.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "replay/ops/envelope.h"
#include "replay/readers/draft.h"
#include "replay/readers/omissions.h"

namespace foretrace {

// A channel is the sender, receiver, communicator and tag that a message is matched on.
using Channel = std::array<uint32_t, 4>;

inline Channel channel_of(const Op& op, Rank rank) {
  const Envelope all = envelope_of(*op.as<MessageOp>(), op.is<SendOp>(), rank);
  return {all.from, all.to, all.communicator, all.tag};
}

struct ChannelHash {
  size_t operator()(const Channel& channel) const {
    return Envelope{channel[0], channel[1], channel[2], channel[3]}.hash();
  }
};

// A rank's number of sends on each channel, and the negative of its number of receives.
using Surplus = std::vector<std::pair<Channel, int64_t>>;

// Pairs the start of each request with its completion, copies the completion's details to the
// start, and assigns request slots and sequence numbers.
Surplus resolve(std::span<DraftThread> threads, Omissions& omissions);

}  // namespace foretrace
