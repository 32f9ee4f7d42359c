// An Observer is told of the events of a replay, and has no effect on them. The history, the table
// of transfers and the debug log are written by observers. A replay without observers pays one
// comparison for each event.
#pragma once

#include <vector>

#include "replay/mpi/actor.h"
#include "replay/network/transfer.h"

namespace foretrace {

class Observer {
 public:
  virtual ~Observer() = default;

  // These three events happen at the actor's clock. runs_alone() reports that a non-blocking
  // collective begins to progress independently of the thread that started it.
  virtual void enters_call(const Actor& /*actor*/) {}
  virtual void leaves_call(const Actor& /*actor*/) {}
  virtual void runs_alone(const Actor& /*collective*/, const Actor& /*starter*/) {}

  virtual void posts(const Actor& /*actor*/, Request /*request*/, Time /*time*/) {}
  // Reports that the actor waited from `from` to `until` for the request's partner to be ready.
  virtual void waits(const Actor& /*actor*/, Request /*request*/, Time /*from*/, Time /*until*/) {}
  // Reports that the actor's current call completes all requests in `actor.awaited`.
  virtual void completes(const Actor& /*actor*/) {}
  // Reports that the actor was idle until this request completed.
  virtual void resumes(const Actor& /*actor*/, Request /*request*/, Time /*time*/) {}

  // Reports that an event had to wait until the thread entered its next MPI call, at `time`.
  virtual void notices(const engine::Event& /*event*/, uint32_t /*thread*/, Time /*time*/) {}
  virtual void transmits(const Message& /*message*/, Time /*start*/) {}
  virtual void delivers(const Message& /*message*/, const Delivery& /*delivery*/) {}
};

struct Observers : std::vector<Observer*> {
  // Calls `kMethod` on every observer.
  template <auto kMethod>
  [[gnu::always_inline]] void tell(const auto&... arguments) const {
    if (empty()) [[likely]]
      return;
    tell_each<kMethod>(arguments...);
  }

 private:
  template <auto kMethod>
  [[gnu::noinline]] void tell_each(const auto&... arguments) const {
    for (Observer* each : *this) (each->*kMethod)(arguments...);
  }
};

}  // namespace foretrace
