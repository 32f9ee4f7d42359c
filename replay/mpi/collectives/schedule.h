// A collective as rounds of messages. A rank starts a round when its last one is complete.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "replay/core/op.h"

namespace foretrace::collectives {

// One rank's view of a collective. Ranks are positions in the communicator.
struct Call {
  uint32_t ranks = 0;
  uint32_t self = 0;
  uint32_t root = 0;
  Bytes block = 0;

  [[nodiscard]] uint32_t ahead(uint32_t steps) const { return (self + steps) % ranks; }
  [[nodiscard]] uint32_t behind(uint32_t steps) const { return (self + ranks - steps) % ranks; }
  // The doublings that it takes to reach all ranks from one.
  [[nodiscard]] uint32_t doublings() const { return std::bit_width(ranks - 1); }
};

// Rounds are numbered alike on all ranks, and hold at most one message for each pair of them.
struct Round {
  struct Send {
    uint32_t to;
    Bytes bytes;
  };
  std::vector<Send> sends;
  std::vector<uint32_t> receives;

  void exchange(uint32_t to, Bytes bytes, uint32_t from) {
    sends.push_back({to, bytes});
    receives.push_back(from);
  }
};

// Fills the round, which may stay empty, or returns false after the last. Being stateless, a
// schedule takes no memory however many ranks run it.
using Schedule = bool (*)(const Call& call, uint32_t number, Round& round);

struct Algorithm {
  Collective collective;
  std::string_view name;
  Schedule schedule;
};

// The first of each collective is its default.
std::span<const Algorithm> algorithms();
// An empty name gives the default.
Schedule find_schedule(Collective collective, std::string_view name);

}  // namespace foretrace::collectives
