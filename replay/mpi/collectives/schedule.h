// A schedule describes a collective algorithm as rounds of messages. A rank starts a round when its
// previous round is complete.
//
// Each message names the parts of the data that it carries, and its size follows from those parts.
// So the tests can run every schedule on real values.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "replay/mpi/collectives/grouping.h"
#include "replay/mpi/collectives/sizes.h"
#include "replay/support/registry.h"
#include "replay/support/small_vector.h"

namespace foretrace::collectives {

// The ranks of a communicator, grouped by the node that they run on.
struct Nodes {
  std::vector<std::vector<uint32_t>> members;
  std::vector<uint32_t> node_of;
  std::vector<uint32_t> place_of;  // each rank's index among the members of its node
  uint32_t largest = 0;
  bool are_equal_blocks = true;  // whether each node has `largest` consecutive ranks
};

// Returns ceil(log2(ranks)): the number of doublings that it takes to reach all ranks from one.
inline uint32_t doublings(uint32_t ranks) { return std::bit_width(ranks - 1); }

// One rank's view of a collective. `ranks` is the communicator's size, and `self` and `root` are
// communicator ranks.
struct Call {
  uint32_t ranks = 0;
  uint32_t self = 0;
  uint32_t root = 0;
  const Sizes* sizes = nullptr;
  const Nodes* nodes = nullptr;
  uint32_t first_side = 0;  // the size of an inter-communicator's first group, or else 0
  Groupings* groupings = nullptr;
  bool is_blocking = true;

  [[nodiscard]] uint32_t ahead(uint32_t steps) const { return wrapped(self + steps); }
  [[nodiscard]] uint32_t behind(uint32_t steps) const {
    return wrapped(self + ranks - wrapped(steps));
  }
  // A place is a rank counted from the root, as trees use it. place() returns this rank's place,
  // and at() returns the communicator rank at a place.
  [[nodiscard]] uint32_t place() const { return behind(root); }
  [[nodiscard]] uint32_t at(uint32_t place) const { return wrapped(root + place); }
  // Returns the parts of `count` consecutive ranks from `first` on, wrapping around if necessary.
  [[nodiscard]] Parts parts(uint32_t first, uint32_t count = 1) const {
    return {first, count, ranks};
  }

 private:
  [[nodiscard]] uint32_t wrapped(uint32_t position) const {
    if (position >= 2 * ranks) [[unlikely]] {
      return position % ranks;
    }
    return position - (position >= ranks ? ranks : 0);
  }
};

// What the receiver does with the parts that it gets. With kDecode, the parts are indices into
// Round::values.
enum class Action : uint8_t { kStore, kCombine, kDecode };

struct Round {
  struct Send {
    uint32_t to;
    Parts parts;
    Action action = Action::kStore;
    uint32_t nth = 0;  // the index among the round's messages between the same two ranks
  };
  struct Receive {
    uint32_t from;
    uint32_t nth = 0;
  };
  SmallVector<Send, 1> sends;
  SmallVector<Receive, 1> receives;
  std::vector<Value> values;
  std::vector<Value> xors;  // the values that the rank encodes or decodes before it sends
  // The blocks that the rank first copies, such as to keep them from being overwritten.
  std::vector<Parts> copies;
  // The number of blocks that the rank packs into its message, and unpacks from the one it gets.
  uint32_t packed_blocks = 0;
  bool is_sparse = false;  // whether only a few ranks of each node work, as in a tree
  bool publishes = false;  // whether the sends are one write to shared memory, which all read
  // A send matches the receive with the same label and `nth`. The label is the round's number,
  // unless the schedule changes it.
  uint32_t label = 0;

  // Returns a message's tag. Eight bits suffice to keep the label apart from `nth`, because only
  // schedules with few rounds send several messages between two ranks in one round.
  [[nodiscard]] uint32_t tag(uint32_t nth) const { return label + (nth << 8); }

  [[nodiscard]] std::span<const Value> carried(const Send& send) const {
    return std::span(values).subspan(send.parts.first, send.parts.count);
  }

  void exchange(Send send, uint32_t from) {
    sends.push_back(send);
    receives.push_back({from});
  }
};

// A collective algorithm. A schedule has no state, so it takes no memory however many ranks run it.
struct Schedule {
  // Returns the number of rounds, which must be the same on all ranks. A round may be empty.
  uint32_t (*rounds)(const Call& call);
  // Adds the calling rank's sends and receives of round `number` to `round`.
  void (*fill)(const Call& call, uint32_t number, Round& round);
};

template <uint32_t Rounds>
uint32_t always(const Call& /*call*/) {
  return Rounds;
}
inline uint32_t each_doubling(const Call& call) { return doublings(call.ranks); }
inline uint32_t each_other_rank(const Call& call) { return call.ranks - 1; }

// Runs the schedule `First`, and then `Second`.
template <const Schedule& First, const Schedule& Second>
inline constexpr Schedule kInTurn{
    [](const Call& call) { return First.rounds(call) + Second.rounds(call); },
    [](const Call& call, uint32_t number, Round& round) {
      const uint32_t first = First.rounds(call);
      number < first ? First.fill(call, number, round) : Second.fill(call, number - first, round);
    }};

// Runs the schedule `Usual` if `Fits` accepts the number of ranks, and `Otherwise` if not.
template <bool (*Fits)(uint32_t ranks), const Schedule& Usual, const Schedule& Otherwise>
inline constexpr Schedule kWhere{
    [](const Call& call) { return (Fits(call.ranks) ? Usual : Otherwise).rounds(call); },
    [](const Call& call, uint32_t number, Round& round) {
      (Fits(call.ranks) ? Usual : Otherwise).fill(call, number, round);
    }};

// Fills a round of a schedule that runs on a subset of the ranks. `position` maps a rank of the
// subset to its communicator rank.
void among(const Schedule& schedule, const Call& some, uint32_t number, Round& round,
           const auto& position) {
  if (number >= schedule.rounds(some)) return;
  schedule.fill(some, number, round);
  for (Round::Send& send : round.sends) send.to = position(send.to);
  for (Round::Receive& receive : round.receives) receive.from = position(receive.from);
}

struct CollectiveSet {
  constexpr CollectiveSet(std::initializer_list<Collective> members) noexcept {
    for (const Collective each : members) bits |= 1U << static_cast<unsigned>(each);
  }
  [[nodiscard]] bool contains(Collective each) const {
    return (bits >> static_cast<unsigned>(each) & 1) != 0;
  }
  uint32_t bits = 0;
};

// With any algorithm, no rank leaves these before all have entered.
inline constexpr CollectiveSet kHoldingAll{Collective::kBarrier, Collective::kAllreduce,
                                           Collective::kAllgather, Collective::kAlltoall};

// A collective algorithm that a machine file can select by name.
struct Algorithm {
  CollectiveSet collectives;
  std::string_view name;
  const Schedule* schedule;
};

const Schedule& find_schedule(Collective collective, std::string_view name);
// Returns the schedule of a collective that has only one algorithm, or null if the MPI library's
// rules choose the algorithm.
const Schedule* only_schedule(Collective collective, bool is_between_groups);

}  // namespace foretrace::collectives
