// Works out, along the way of an express replay, how long the run would take if messages cost
// nothing. That saves the range a replay of its own, and gives the same bits.
//
// Each thread has a second clock, Actor::free_clock. Compute advances it, and a wait moves it on to
// when the partner was ready by its own second clock. Only a rendezvous makes a sender wait.
#pragma once

#include "replay/mpi/actor.h"

namespace foretrace {

// The caller numbers the messages.
class FreeClocks {
 public:
  // `eager_limit` is that of the free network. No transport of the replay may have a higher one.
  explicit FreeClocks(Bytes eager_limit) : eager_limit_(eager_limit) {}

  [[gnu::always_inline]] void sends(uint32_t id, const Actor& sender, Bytes bytes, SendMode mode) {
    Ends& ends = of(id);
    ends.sent = sender.free_clock;
    ends.is_rendezvous =
        mode == SendMode::kSynchronous || (mode == SendMode::kStandard && bytes > eager_limit_);
  }
  [[gnu::always_inline]] void expects(uint32_t id, const Actor& receiver) {
    of(id).expected = receiver.free_clock;
  }

  // Returns the time before which this side of a matched message cannot complete.
  [[nodiscard]] Time ready(uint32_t id, uint32_t side) const {
    const Ends& ends = ends_[id];
    if (side == kReceiver) return ends.sent;
    return ends.is_rendezvous ? ends.expected : Time{};
  }

 private:
  struct Ends {
    Time sent{}, expected{};
    bool is_rendezvous = false;
  };

  [[gnu::always_inline]] Ends& of(uint32_t id) {
    if (id >= ends_.size()) [[unlikely]]
      ends_.resize(2 * size_t{id} + 1);
    return ends_[id];
  }

  Bytes eager_limit_;
  LargeVector<Ends> ends_;
};

}  // namespace foretrace
