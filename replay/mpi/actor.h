// An actor of the MPI model is a thread, or a non-blocking collective that runs beside its thread.
#pragma once

#include <cstdint>
#include <utility>

#include "replay/engine/engine.h"
#include "replay/history/outcome.h"
#include "replay/mpi/collectives/planner.h"
#include "replay/mpi/messages.h"

namespace foretrace {

// Threads are the engine's permanent actors, in the job's order. The most used fields come first,
// so that a prefetch of kBusiestBytes covers them.
struct alignas(64) Actor : engine::Actor {
  static constexpr size_t kBusiestBytes = 384;

  Rank rank = 0;
  uint32_t thread = kNone;  // the thread's id, or kNone for a non-blocking collective
  uint32_t call = 0;
  bool blocks = false;
  Nondeterminism nondeterminism = Nondeterminism::kNone;  // of the current call
  bool has_called = false;
  bool finished = false;
  // For a thread, whether it has non-blocking collectives that progress only inside its MPI calls.
  // For a collective, whether it progresses in that way.
  bool drives = false;
  std::optional<Basis> basis;  // of the current call
  uint32_t sends = 0;          // the number of sends since the actor was last set aside
  Time entered{};              // when the current call was entered
  // The compute time since the actor's last send, and since its last receive.
  Time since_send{};
  Time since_receive{};
  // The last interval in which the actor was idle inside a call.
  Time idle_from{};
  Time idle_to{};
  Time compute{};
  Time free_clock{};  // see free_clocks.h
  Time waiting{};
  // For a non-blocking collective: the time at which its last partner was ready, and the request
  // that the collective completes when it ends.
  Time partners_ready{};
  Request promised{};
  uint32_t serial = 0;  // the serial number of the actor's next message
  SendMode collective_mode = SendMode::kStandard;
  Buffers collective_buffers;
  bool is_light = false;  // whether the messages of the current collective are
  bool awaits_handovers = false;
  bool awaits_notes = false;  // whether the awaited requests are those of express.h
  Bytes unwaited_bytes = 0;   // of the sends that the actor has posted since it last waited
  SmallVector<Request, 12> slots;
  collectives::Running collective;
  uint32_t last_access = kNone;
  Envelope envelope;  // for the current collective's messages, without their ranks and tag
  // The last interval in which the actor waited in a call whose result depends on timing.
  std::pair<Time, Time> nondeterministic_wait;
  // The total waiting in polls that the real program might have spent on other work.
  Time in_doubt{};
  // For a non-blocking collective that progresses only inside MPI calls: the thread that drives it.
  uint32_t driver = kNone;
  Time alarm = kNever;
};

using Engine = engine::Engine<Actor, Requests>;

// The kinds of the MPI model's events. Simultaneous events happen in this order. RTS and CTS are
// the request to send and the clear to send of a rendezvous.
enum EventKind : uint8_t {
  kConnectEvent,
  kRtsEvent,
  kCtsEvent,
  kDataEvent,
  kAccessEvent,
  kLockEvent,
  kDriveEvent,  // a thread may have to advance a non-blocking collective
  kChoiceEvent  // a rank may now know which message arrived first
};

}  // namespace foretrace
