// Algorithms in which ranks pair up by one bit at a time (Thakur, Rabenseifner and Gropp,
// "Optimization of Collective Communication Operations in MPICH").
#pragma once

#include <bit>

#include "replay/mpi/collectives/schedule.h"

namespace foretrace::collectives {

// Past a power of two, the first places pair up. One of each pair hands its data to the other
// before the exchanges, and gets its result after them.
class Butterfly {
 public:
  explicit Butterfly(const Call& call, bool root_stays = false)
      : size(std::bit_floor(call.ranks)),
        bits(std::countr_zero(size)),
        call_(call),
        extra_(call.ranks - size),
        stayer_(root_stays ? 0 : 1),
        is_paired_(call.place() < 2 * extra_) {}

  [[nodiscard]] bool takes_part() const { return !is_paired_ || call_.place() % 2 == stayer_; }
  // Members are numbered from 0 to `size`.
  [[nodiscard]] uint32_t member() const {
    return is_paired_ ? call_.place() / 2 : call_.place() - extra_;
  }
  [[nodiscard]] uint32_t first_place(uint32_t member) const {
    return member < extra_ ? 2 * member : member + extra_;
  }
  [[nodiscard]] uint32_t partner(uint32_t bit) const {
    const uint32_t other = member() ^ bit;
    return call_.at(first_place(other) + (other < extra_ ? stayer_ : 0));
  }

  void fold(Round& round, Parts parts) const {
    hand(round, !takes_part(), parts, Action::kCombine);
  }
  void unfold(Round& round, Parts parts) const { hand(round, takes_part(), parts, Action::kStore); }

  // The share of a vector that a member is left with, once it has halved it `halvings` times with
  // its nearest partners first.
  [[nodiscard]] Parts share(uint32_t member, uint32_t halvings) const {
    uint32_t first = 0;
    for (uint32_t bit = 0; bit < halvings; ++bit) first = 2 * first + (member >> bit & 1);
    return {first, 1, 1U << halvings};
  }

  const uint32_t size;
  const uint32_t bits;

 private:
  void hand(Round& round, bool gives, Parts parts, Action action) const {
    if (!is_paired_) return;
    const uint32_t other = call_.at(call_.place() ^ 1);
    gives ? round.sends.push_back({other, parts, action}) : round.receives.push_back({other});
  }

  const Call& call_;
  uint32_t extra_;
  uint32_t stayer_;
  bool is_paired_;
};

// The exchanges, with the rounds before and after them.
template <uint32_t Passes>
uint32_t butterfly_rounds(const Call& call) {
  return Passes * Butterfly(call).bits + 2;
}

inline void recursive_doubling(const Call& call, uint32_t number, Round& round) {
  const Butterfly wings(call);
  if (number == 0) {
    wings.fold(round, kWhole);
  } else if (number > wings.bits) {
    wings.unfold(round, kWhole);
  } else if (wings.takes_part()) {
    const uint32_t peer = wings.partner(1U << (number - 1));
    round.exchange({peer, kWhole, Action::kCombine}, peer);
  }
}

inline void recursive_halving(const Call& call, uint32_t number, Round& round) {
  const Butterfly wings(call);
  if (number == 0) {
    wings.fold(round, call.parts(0, call.ranks));
  } else if (number > wings.bits) {
    wings.unfold(round, call.parts(call.self ^ 1));
  } else if (wings.takes_part()) {
    const uint32_t bit = wings.size >> number;
    const uint32_t theirs = (wings.member() ^ bit) & ~(bit - 1);
    const uint32_t first = wings.first_place(theirs);
    const Parts parts = call.parts(first, wings.first_place(theirs + bit) - first);
    round.exchange({wings.partner(bit), parts, Action::kCombine}, wings.partner(bit));
  }
}

// Reduce-scatter by halving, then an allgather or a gather that retraces its steps.
template <bool ToRoot>
void rabenseifner(const Call& call, uint32_t number, Round& round) {
  const Butterfly wings(call, ToRoot);
  if (number == 0) return wings.fold(round, kWhole);
  if (number > 2 * wings.bits) return ToRoot ? void() : wings.unfold(round, kWhole);
  if (!wings.takes_part()) return;
  const bool halves = number <= wings.bits;
  const uint32_t level = halves ? number : 2 * wings.bits + 1 - number;
  const uint32_t bit = 1U << (level - 1);
  const uint32_t peer = wings.partner(bit);
  const Round::Send own{peer, wings.share(wings.member(), level)};
  if (halves) {
    round.exchange({peer, wings.share(wings.member() ^ bit, level), Action::kCombine}, peer);
  } else if (!ToRoot) {
    round.exchange(own, peer);
  } else if (wings.member() < bit) {
    round.receives.push_back({peer});
  } else if (wings.member() < 2 * bit) {
    round.sends.push_back(own);
  }
}

// For a power of two of ranks.
inline void doubling_allgather(const Call& call, uint32_t number, Round& round) {
  const uint32_t bit = 1U << number;
  const uint32_t peer = call.at(call.place() ^ bit);
  round.exchange({peer, call.parts(call.at(call.place() & ~(bit - 1)), bit)}, peer);
}

inline bool is_power_of_two(uint32_t ranks) { return std::has_single_bit(ranks); }

inline constexpr Schedule kRecursiveDoubling{butterfly_rounds<1>, recursive_doubling};
inline constexpr Schedule kRecursiveHalving{butterfly_rounds<1>, recursive_halving};
inline constexpr Schedule kRabenseifnerAllreduce{butterfly_rounds<2>, rabenseifner<false>};
inline constexpr Schedule kRabenseifnerReduce{butterfly_rounds<2>, rabenseifner<true>};
inline constexpr Schedule kDoublingAllgather{each_doubling, doubling_allgather};

}  // namespace foretrace::collectives
