// Runs the application's messages with less state than protocol.h, and without its events, where
// their CPU costs depend neither on other messages nor on the time.
//
// A send and its receive meet in a note, which takes one cache line. If the network has fixed
// times, the send works out at once when its message arrives. A rendezvous then needs no events
// either, if it progresses by itself or both its ends are blocking calls. Any other network gets
// each message as a transfer. There, and where the messages are kept, all must be eager.
//
// This gives the times of protocol.h. On meeting anything else it throws NeedsProtocol, and the
// replay starts again without it.
#pragma once

#include <algorithm>
#include <exception>
#include <unordered_map>

#include "replay/mpi/chronicle.h"
#include "replay/mpi/completions.h"
#include "replay/mpi/free_clocks.h"
#include "replay/mpi/known_costs.h"

namespace foretrace {

struct NeedsProtocol : std::exception {};

class Express {
 public:
  Express(const MpiCosts& costs, const LocalWork& local, Fabric& fabric, Network& network,
          Protocol& protocol, Engine& engine, Chronicle chronicle)
      : local_(local),
        network_(network),
        protocol_(protocol),
        engine_(engine),
        known_(costs, local, protocol, fabric, network.has_fixed_times()),
        completions_(costs, local, protocol.cells),
        has_copies_(local.has_traffic()),
        is_observed_(chronicle.is_kept()),
        chronicle_(std::move(chronicle)),
        inboxes_(engine.permanent().size()) {
    notes_.reserve(kUsualUnderWay * inboxes_.size());
  }

  void keep_free_clocks(Bytes eager_limit) { free_.emplace(eager_limit); }

  // Returns whether it is worth trying. Each rank must have one thread.
  static bool may_run(const MpiCosts& costs, const OpReader& reader) {
    const auto is_simple = [](const Transport& way) { return way.acknowledged_above == kNoLimit; };
    const auto is_first = [](const Thread& thread) { return thread.number == 0; };
    return costs.are_plain() && std::ranges::all_of(costs.transports, is_simple) &&
           reader.threads().size() == reader.ranks() &&
           std::ranges::all_of(reader.threads(), is_first);
  }

  [[gnu::always_inline]] void send(Actor& actor, const Op& op, const SendOp& send) {
    prefetch<sizeof(Inbox)>(&inboxes_[send.peer]);
    const KnownCosts::Costs* costs = known_.of(actor, send);
    need(costs != nullptr && !send.is_control && op.completion != Completion::kInRank);
    const auto [id, has_met] = meet<kSender>(actor.rank, send.peer, send);
    Note& note = notes_[id];
    note.posted = actor.clock + costs->filling;
    note.copying = costs->copying;
    note.work = costs->work;
    note.bytes = send.bytes;
    note.sending = kNone;
    note.is_early = costs->is_early;
    note.is_free = costs->is_free;
    actor.clock = checked(note.posted + costs->overhead);
    ++actor.sends;
    if (free_) free_->sends(id, actor, send.bytes, send.mode);
    const uint32_t serial = actor.serial++;
    const Time travelled = checked(note.posted + costs->travel);
    if (is_observed_) [[unlikely]]
      observe_send(actor, send, id, *costs, serial);
    if (costs->is_carried) {
      carry({id | kIsNote, actor.rank, send.peer, actor.call, true, false, costs->buffers,
             send.bytes, travelled, uint64_t{actor.thread} << 32 | serial});
    } else {
      protocol_.hops.add_whole(costs->hops, send.bytes);
      if (costs->is_rendezvous) return start_rendezvous(actor, op, *costs, id, has_met);
      arrive(note, travelled);
    }
    // An eager send is complete, but can change the order of copies that tie.
    const bool is_alone = op.completion == Completion::kInCall && op.blocks && !actor.awaits_notes;
    if (has_copies_ && !is_alone && op.completion != Completion::kNever) {
      keep(actor, op, {add_sending({.done = actor.clock}), kSender});
    } else if (op.completion == Completion::kInThread) {
      keep(actor, op, {kComplete, kSender});
    }
  }

  [[gnu::always_inline]] void receive(Actor& actor, const Op& op, const ReceiveOp& receive) {
    prefetch(&inboxes_[receive.peer]);  // to which this rank often goes on to send
    need(!receive.is_probe && !receive.is_control &&
         (op.completion == Completion::kInCall || op.completion == Completion::kInThread));
    const auto [id, has_met] = meet<kReceiver>(receive.peer, actor.rank, receive);
    Note& note = notes_[id];
    note.expected = actor.clock;
    note.is_packed = receive.fragment > 0;
    if (note.is_packed) fragments_[id] = receive.fragment;
    note.is_blocking = op.completion == Completion::kInCall;
    if (free_) free_->expects(id, actor);
    if (has_met && note.sending != kNone) answer(id);
    keep(actor, op, {id, kReceiver});
  }

  [[gnu::always_inline]] void wait_for_slot(Actor& actor, const Op& op) {
    need(op.completion == Completion::kInThread);
    if (const Request request = actor.slots[op.slot]; request.entry != kComplete)
      await(actor, request);
  }

  // Checks an operation that the interpreter is going to perform itself.
  static void allow(const Actor& actor, const Op& op) {
    need(op.completion == Completion::kInCall &&
         (op.is<PauseOp>() || (op.is<CollectiveOp>() && !actor.awaits_notes)));
  }

  // Ends the wait of an actor whose requests are all complete.
  [[gnu::always_inline]] void work_off(Actor& actor) {
    if (is_observed_) [[unlikely]]
      observe_wait(actor);
    Time partners_ready{};
    for (const Request request : actor.awaited) {
      if (request.side == kSender) {
        const Sending& sending = sendings_[request.entry];
        completions_.add_step({}, sending.done);
        partners_ready = std::max(partners_ready, sending.expected);
        actor.free_clock = std::max(actor.free_clock, sending.free_ready);
        sendings_.give_back(request.entry);
        continue;
      }
      const Note& note = notes_[request.entry];
      Time work = note.work;
      if (note.is_packed && !note.is_free)
        work += local_.packing(actor.rank, note.bytes, fragments_[request.entry]);
      completions_.add_work(request, std::max(note.arrives, note.expected), note.copying, work,
                            note.is_early, actor);
      partners_ready = std::max(partners_ready, note.posted);
      if (free_)
        actor.free_clock = std::max(actor.free_clock, free_->ready(request.entry, kReceiver));
      notes_.give_back(request.entry);
    }
    actor.waiting += std::max(partners_ready - actor.clock, Time{});
    if (const auto held = completions_.work_off(actor); is_observed_ && held) [[unlikely]]
      chronicle_.resumes(actor, held->request.entry, held->until);
    actor.awaited.clear();
    actor.awaits_notes = false;
  }

  // The rest of these methods take the numbers that the network has for messages.

  static bool is_note(uint32_t message) { return message >= kIsNote; }

  void deliver(const Delivery& delivery) {
    if (delivery.arrived == kNever) return;
    Note& note = notes_[delivery.message - kIsNote];
    protocol_.hops.add(delivery.hops, note.bytes);
    if (is_observed_)
      chronicle_.arrives(delivery.message - kIsNote, delivery.hops, delivery.arrived);
    arrive(note, delivery.arrived);
  }

  void prefetch_note(uint32_t message) const { prefetch(&notes_[message - kIsNote]); }
  // Returns the actor that waits for the message, or kNone.
  [[nodiscard]] uint32_t waiter(uint32_t message) const { return notes_[message - kIsNote].waiter; }
  void prefetch_inbox(Rank rank) const { prefetch<sizeof(Inbox)>(&inboxes_[rank]); }

 private:
  static constexpr uint32_t kIsNote = 1U << 31;
  static constexpr uint32_t kComplete = kIsNote - 1;
  // Lists are searched from their start, which is only fast while they are short.
  static constexpr uint32_t kLongestSearch = 512;

  struct alignas(64) Note {
    uint32_t communicator, tag, sequence;
    uint32_t next;          // in its lane
    Time posted, expected;  // by the sender and by the receiver
    Time arrives;           // kNever until it is known
    ShortTime copying, work;
    uint32_t bytes;
    uint32_t waiter;
    uint32_t sending;  // kNone unless it is a rendezvous
    bool is_early, is_free, is_blocking, is_packed;
  };
  static_assert(sizeof(Note) == kCacheLine);
  // The request of a send.
  struct Sending {
    Time done = kNever;
    uint32_t waiter = kNone;
    // The rest is for a rendezvous. The last two count from when the RTS meets its receive.
    bool is_blocking = false;
    Time expected{}, rts_arrives{}, sending{}, arriving{};
    Time free_ready{};  // see free_clocks.h
  };
  // The unmatched sends of one sender, or the unmatched receives from it, oldest first.
  struct Lane {
    uint32_t key;  // twice the sender, plus the Side
    uint32_t first, last;
  };
  struct alignas(64) Inbox {
    SmallVector<Lane, 9> lanes;
  };

  static void need(bool holds) {
    if (!holds) [[unlikely]]
      throw NeedsProtocol();
  }

  [[gnu::noinline]] void observe_send(const Actor& actor, const SendOp& send, uint32_t id,
                                      const KnownCosts::Costs& costs, uint32_t serial) {
    need(!costs.is_rendezvous);
    const Time posted = notes_[id].posted;
    chronicle_.sends(id, actor, send.peer, send.bytes, 0, posted, serial);
    if (!costs.is_carried) chronicle_.arrives(id, costs.hops, posted + costs.travel);
  }

  [[gnu::noinline]] void observe_wait(const Actor& actor) {
    uint32_t latest = kNone;
    for (const Request request : actor.awaited) {
      if (request.side == kSender) continue;
      const uint32_t id = request.entry;
      chronicle_.completes(actor, id);
      if (latest == kNone || notes_[id].posted > notes_[latest].posted) latest = id;
    }
    if (latest != kNone) chronicle_.waits(actor, latest, actor.clock);
  }

  // Returns the message's note, and whether its other end was there first.
  template <Side kSide>
  [[gnu::always_inline]] std::pair<uint32_t, bool> meet(Rank from, Rank to, const MessageOp& op) {
    auto& lanes = inboxes_[to].lanes;
    const uint32_t key = 2 * from + kSide;
    Lane* own = nullptr;
    for (Lane& lane : lanes) {
      if (lane.key == key) own = &lane;
      if (lane.key != (key ^ 1)) continue;
      if (const uint32_t id = lane.first; id == lane.last && fits(notes_[id], op)) {
        if (&lane != &lanes.back()) lane = lanes.back();
        lanes.pop_back();
        return {id, true};
      }
      if (const uint32_t id = take(lane, op); id != kNone) return {id, true};
    }
    const uint32_t id = add_note(op);
    if (own != nullptr) {
      notes_[std::exchange(own->last, id)].next = id;
    } else {
      lanes.push_back({key, id, id});
      need(lanes.size() <= kLongestSearch);
    }
    return {id, false};
  }

  [[gnu::always_inline]] uint32_t add_note(const MessageOp& op) {
    const uint32_t id = notes_.take();
    Note& note = notes_[id];
    note.communicator = op.communicator;
    note.tag = op.tag;
    note.sequence = op.sequence;
    note.next = note.waiter = kNone;
    note.arrives = kNever;
    return id;
  }

  [[gnu::always_inline]] static bool fits(const Note& note, const MessageOp& op) {
    return ((note.communicator ^ op.communicator) | (note.tag ^ op.tag) |
            (note.sequence ^ op.sequence)) == 0;
  }

  // Unlinks the operation's note, which must not be the lane's only one.
  [[gnu::always_inline]] uint32_t take(Lane& lane, const MessageOp& op) {
    uint32_t before = kNone;
    uint32_t id = lane.first;
    for (uint32_t passed = 0; !fits(notes_[id], op); need(++passed < kLongestSearch)) {
      before = std::exchange(id, notes_[id].next);
      if (id == kNone) return kNone;
    }
    const uint32_t next = (before == kNone ? lane.first : notes_[before].next) = notes_[id].next;
    if (next != kNone) {
      prefetch(&notes_[next]);
    } else {
      lane.last = before;
    }
    return id;
  }

  [[gnu::always_inline]] void keep(Actor& actor, const Op& op, Request request) {
    if (op.completion == Completion::kInCall) return await(actor, request);
    if (op.slot >= actor.slots.size()) actor.slots.resize(op.slot + 1);
    actor.slots[op.slot] = request;
  }

  [[gnu::always_inline]] void await(Actor& actor, Request request) {
    actor.awaited.push_back(request);
    actor.awaits_notes = true;
    if (request.side == kSender) {
      Sending& sending = sendings_[request.entry];
      if (sending.done != kNever) return;
      sending.waiter = actor.id;
    } else {
      Note& note = notes_[request.entry];
      if (note.arrives != kNever) return;
      note.waiter = actor.id;
    }
    ++actor.missing;
  }

  [[gnu::always_inline]] void wake(uint32_t waiter) {
    if (waiter != kNone) engine_.requests.woken.push_back(waiter);
  }
  [[gnu::always_inline]] void arrive(Note& note, Time time) {
    note.arrives = time;
    wake(note.waiter);
  }

  void carry(const Transfer& transfer) {
    if (const auto delivery = network_.start(transfer)) deliver(*delivery);
  }

  [[gnu::always_inline]] uint32_t add_sending(Sending sending) {
    const uint32_t id = sendings_.take();
    sendings_[id] = sending;
    return id;
  }

  [[gnu::always_inline]] void start_rendezvous(Actor& actor, const Op& op,
                                               const KnownCosts::Costs& costs, uint32_t note,
                                               bool has_met) {
    need(op.completion != Completion::kNever);
    const uint32_t id = add_sending({.is_blocking = op.completion == Completion::kInCall,
                                     .rts_arrives = notes_[note].posted + costs.travel,
                                     .sending = costs.sending,
                                     .arriving = costs.arriving});
    notes_[note].sending = id;
    if (has_met) answer(note);
    keep(actor, op, {id, kSender});
  }

  [[gnu::always_inline]] void answer(uint32_t id) {
    Note& note = notes_[id];
    Sending& sending = sendings_[note.sending];
    // A library that does no work early needs no call to progress.
    need(!note.is_early || (sending.is_blocking && note.is_blocking));
    const Time matched = std::max(sending.rts_arrives, note.expected);
    sending.done = matched + sending.sending;
    sending.expected = note.expected;
    if (free_) sending.free_ready = free_->ready(id, kSender);
    wake(sending.waiter);
    arrive(note, checked(matched + sending.arriving));
  }

  const LocalWork& local_;
  Network& network_;
  Protocol& protocol_;
  Engine& engine_;
  KnownCosts known_;
  Completions completions_;
  bool has_copies_;
  bool is_observed_;
  Chronicle chronicle_;
  std::optional<FreeClocks> free_;
  LargeVector<Inbox> inboxes_;
  Pool<Note> notes_;
  Pool<Sending> sendings_;
  std::unordered_map<uint32_t, uint32_t> fragments_;  // of the notes whose receive is packed
};

}  // namespace foretrace
