// The two causes that complete the MPI model's requests: a Message and a Promise.
#pragma once

#include <array>
#include <cstdint>
#include <variant>

#include "replay/engine/requests.h"
#include "replay/mpi/costs.h"
#include "replay/network/transfer.h"
#include "replay/ops/envelope.h"

namespace foretrace {

using engine::Request;

// A message has a request for each Side. For a one-sided access, both requests belong to the
// origin: kSender is local completion, and kReceiver completes when the origin learns that the
// access is complete at the target.
struct Message {
  enum class Leg : uint8_t { kTwoSided, kToTarget, kBack };
  static constexpr uint8_t kHolders = 3;  // the sender, the receiver and the network

  Envelope envelope;
  Bytes bytes = 0;
  std::array<Time, 2> posted{kNever, kNever};
  // When the sender handed the data or the RTS to the transport. This is kNever until the two ranks
  // are connected.
  Time handed_over = kNever;
  // When the other side reacted, in three cases. For a rendezvous with a request_overhead, it is
  // when the sender got the CTS. For an acknowledged eager message, it is when the receiver noticed
  // the data. For an RMA access that had to wait for its target, it is when the target noticed it.
  Time answered = kNever;
  Bytes to_fetch = 0;
  uint32_t sending_thread = kNone;
  uint32_t receiving_thread = kNone;
  uint32_t probe = kNone;  // the promise of a probe that waits for this message
  uint32_t call = 0;       // the sender's call
  uint32_t serial = 0;     // the message's number among those of its sending actor
  Buffers buffers;
  TransportKind transport : 2 = kBetweenNodes;
  bool is_light : 1 = false;  // see Transfer
  Leg leg : 2 = Leg::kTwoSided;
  bool rendezvous : 1 = false;
  bool acknowledged : 1 = false;
  bool is_back_to_back : 1 = false;  // follows another message in the same direction
  bool is_combined : 1 = false;      // the receiver applies a reduction operator to the data
  bool is_sparse : 1 = false;        // few ranks of a node work in this round of a collective
  bool is_buffered : 1 = false;

  // Returns a key that breaks ties among the messages from one rank. Message ids cannot do that,
  // because they depend on which rank was replayed first. The threads' messages come first, in the
  // order of sending, then the rank's replies to RMA accesses, and then the messages of
  // non-blocking collectives that progress on their own.
  [[nodiscard]] uint64_t order() const {
    const uint32_t actor = sending_thread != kNone ? sending_thread
                                                   : 1U << 31 | envelope.communicator << 16 |
                                                         (envelope.sequence & 0xFFFF);
    const uint32_t is_reply = leg == Leg::kBack ? 1U << 30 : 0;
    return uint64_t{actor | is_reply} << 32 | serial;
  }

  // Returns the message's data as a network model sees it. `id` is the message's request entry.
  [[nodiscard]] Transfer transfer(uint32_t id, Time start) const {
    const Bytes load =
        buffers.stretch == 0 ? bytes : std::llround(static_cast<double>(bytes) * buffers.factor());
    return {id,       envelope.from, envelope.to, call,  !rendezvous,
            is_light, buffers,       load,        start, order()};
  }
};

// The part that a message plays in its collective. See Message.
struct Role {
  bool is_combined = false;
  bool is_sparse = false;
  bool is_light = false;
};

// The cause of a request that is not one end of a message.
struct Promise {
  // kCollective marks a non-blocking collective, and also any request that waits for no partner.
  enum class Kind : uint8_t { kCollective, kProbe, kLock, kThreadEnd };
  // The waiting actor, and the code that fulfils the promise.
  static constexpr uint8_t kHolders = 2;

  Kind kind = Kind::kCollective;
  // For a probe, the envelope of the probed message. For a lock, the origin, the target and the
  // window, with the LockStep in the tag.
  Envelope envelope = {};
  Time partners_ready{};            // waiting before this time counts as waiting for another rank
  uint32_t sending_thread = kNone;  // for a probe, the thread that sends the message
};

using Cause = std::variant<Message, Promise>;

class Requests : public engine::Requests<Cause> {
 public:
  // Returns the entry's cause, which must be a `Kind`. Only UBSan builds check that.
  template <class Kind>
  Kind& get(uint32_t entry) {
    if (!std::holds_alternative<Kind>(cause(entry))) __builtin_unreachable();
    return *std::get_if<Kind>(&cause(entry));
  }
  Message& message(uint32_t entry) { return get<Message>(entry); }
  // Returns the request's promise, or null if the request is one end of a message.
  Promise* promise(Request request) { return std::get_if<Promise>(&cause(request.entry)); }
  bool is_probe(Request request) {
    return promise(request) != nullptr && promise(request)->kind == Promise::Kind::kProbe;
  }

  Request make_promise(const Promise& promised = {}) {
    const uint32_t entry = create<Promise, Promise::kHolders>();
    get<Promise>(entry) = promised;
    return {entry, kSender};
  }
  void fulfil(Request promised, Time time, Time partners_ready = {}) {
    get<Promise>(promised.entry).partners_ready = partners_ready;
    complete(promised, time);
    release(promised.entry);
  }
};
static_assert(sizeof(Requests::Entry) == 128, "a message should take two cache lines");

}  // namespace foretrace
