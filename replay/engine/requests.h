// A request is something that an actor can wait for. Its cause (a message, a lock, or anything else
// that a model defines) completes the request by giving it a completion time.
//
// An entry holds two requests and their cause, so that a message and its two ends share cache
// lines. A cause with one request uses side 0. The engine never looks inside a cause.
#pragma once

#include <array>
#include <cstdint>

#include "replay/support/assert.h"
#include "replay/support/pool.h"
#include "replay/support/prefetch.h"
#include "replay/support/units.h"

namespace foretrace::engine {

struct Request {
  uint32_t entry : 31;
  uint32_t side : 1;
};

template <class Cause>
class Requests {
 public:
  struct alignas(64) Entry {
    std::array<Time, 2> done{kNever, kNever};
    std::array<uint32_t, 2> waiters{kNone, kNone};
    [[no_unique_address]] Cause cause;
    uint8_t holders = 0;
  };

  // Adds an entry whose cause is a default `Kind`, and returns its index. The entry lasts until
  // release() has been called `kHolders` times. References to other entries become invalid.
  template <class Kind, uint8_t kHolders>
  uint32_t create() {
    static constexpr Entry kFresh{.cause = Kind{}, .holders = kHolders};
    const uint32_t entry = entries_.take();
    entries_[entry] = kFresh;
    return entry;
  }
  void reserve(size_t entries) { entries_.reserve(entries); }
  void hold(uint32_t entry) { ++entries_[entry].holders; }
  void release(uint32_t entry) {
    FORETRACE_ASSERT(entries_[entry].holders > 0);
    if (--entries_[entry].holders == 0) entries_.give_back(entry);
  }

  Cause& cause(uint32_t entry) { return entries_[entry].cause; }
  // Returns the request's completion time, or kNever if the request is not complete.
  [[nodiscard]] Time done(Request request) const {
    return entries_[request.entry].done[request.side];
  }
  [[nodiscard]] bool is_complete(Request request) const { return done(request) != kNever; }
  // Returns the id of the actor or watch that waits for the request, or kNone.
  uint32_t& waiter(Request request) { return entries_[request.entry].waiters[request.side]; }

  [[gnu::always_inline]] void complete(Request request, Time time) {
    FORETRACE_ASSERT(!is_complete(request) && time != kNever);
    entries_[request.entry].done[request.side] = time;
    if (waiter(request) != kNone) woken.push_back(waiter(request));
  }

  void prefetch(uint32_t entry) const { foretrace::prefetch<sizeof(Entry)>(&entries_[entry]); }

  // The waiters that the engine has yet to notify, with one item for each completed request.
  SmallVector<uint32_t, 16> woken;

 private:
  Pool<Entry> entries_;
};

}  // namespace foretrace::engine
