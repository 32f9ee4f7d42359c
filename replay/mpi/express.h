// Runs the application's messages without requests and events, where their costs depend neither on
// other traffic nor on the time.
//
// A send works out when its message arrives, and leaves a note of that with the receiver. A receive
// is only looked up when its call waits for it. A rendezvous needs the receiver's answer, so both
// ends must be blocking calls: the receiver is then sure to be in a call, and works out both times.
//
// This gives the times of protocol.h. On meeting anything else it throws NeedsProtocol, and the
// replay starts again without it.
#pragma once

#include <algorithm>
#include <exception>

#include "replay/mpi/completions.h"
#include "replay/mpi/known_costs.h"

namespace foretrace {

struct NeedsProtocol : std::exception {};

class Express {
 public:
  Express(const MpiCosts& costs, const LocalWork& local, Fabric& fabric, Protocol& protocol,
          Engine& engine)
      : local_(local),
        protocol_(protocol),
        engine_(engine),
        known_(costs, local, protocol, fabric),
        completions_(costs, local, protocol.cells),
        has_copies_(local.has_traffic()),
        ranks_(engine.permanent().size()) {}

  // Returns whether it is worth trying. Each rank must have one thread.
  static bool may_run(const MpiCosts& costs, const OpReader& reader) {
    const auto is_simple = [](const Transport& way) { return way.acknowledged_above == kNoLimit; };
    const auto is_first = [](const Thread& thread) { return thread.number == 0; };
    return std::ranges::all_of(costs.transports, is_simple) &&
           reader.threads().size() == reader.ranks() &&
           std::ranges::all_of(reader.threads(), is_first);
  }

  [[gnu::always_inline]] void send(Actor& actor, const Op& op, const SendOp& send) {
    Own& receiver = ranks_[send.peer];
    prefetch(&receiver);
    const KnownCosts::Costs* costs = known_.of(actor, send);
    need(costs != nullptr && !send.is_control && op.completion != Completion::kInRank);
    const uint32_t id = notes_.take();
    Note& note = notes_[id];
    note.label = {send.communicator, send.tag, send.sequence};
    note.next = kNone;
    note.posted = actor.clock + costs->filling;
    note.arrives = checked(note.posted + costs->travel);
    note.copying = costs->copying;
    note.work = costs->work;
    note.packed = costs->is_free ? kNoLimit : send.bytes;
    note.is_early = costs->is_early;
    note.is_rendezvous = costs->is_rendezvous;
    actor.clock = checked(note.posted + costs->overhead);
    ++actor.sends;
    protocol_.hops.add(costs->hops, send.bytes);
    Own& own = ranks_[actor.id];
    if (costs->is_rendezvous) {
      need(op.completion == Completion::kInCall && !own.has_rendezvous);
      own.has_rendezvous = true;
      own.rendezvous = {costs->sending, costs->arriving};
    }
    // An eager send that its call waits for alone is already complete.
    const bool is_done = op.completion == Completion::kInCall && op.blocks && own.awaited.empty();
    if (!is_done || costs->is_rendezvous)
      keep(own, op, {.posted = costs->is_rendezvous ? kNever : actor.clock});
    leave(receiver, actor.rank, id);
    if (receiver.waits_for == actor.rank) wake(send.peer);
  }

  [[gnu::always_inline]] void receive(const Actor& actor, const Op& op, const ReceiveOp& receive) {
    prefetch(&ranks_[receive.peer]);  // to which this rank often goes on to send
    need(!receive.is_probe && !receive.is_control && op.completion != Completion::kInRank);
    keep(ranks_[actor.id], op,
         {receive.peer,
          {receive.communicator, receive.tag, receive.sequence},
          actor.clock,
          receive.fragment,
          op.completion == Completion::kInCall ? kBlocking : kNone});
  }

  [[gnu::always_inline]] void wait_for_slot(const Actor& actor, const Op& op) {
    Own& own = ranks_[actor.id];
    need(op.completion == Completion::kInThread);
    // An eager send is complete, but can change the order of copies that tie.
    const Receive& kept = own.slots[op.slot];
    if (kept.from != kNoRank || has_copies_) await(own, kept);
  }

  // Checks an operation that the interpreter is going to perform itself.
  void allow(const Actor& actor, const Op& op) const {
    need(op.completion == Completion::kInCall &&
         (op.is<PauseOp>() || (op.is<CollectiveOp>() && !has_requests(actor))));
  }

  [[nodiscard]] bool has_requests(const Actor& actor) const {
    return !ranks_[actor.id].awaited.empty();
  }

  // Ends the actor's wait. If it cannot end yet, this returns false, and the actor is woken later.
  [[gnu::always_inline]] bool finish(Actor& actor) {
    Own& own = ranks_[actor.id];
    for (; own.found < own.awaited.size(); ++own.found) {
      Receive& receive = own.awaited[own.found];
      if (receive.from == kNoRank) continue;
      const uint32_t id = take(own, receive);
      if (id == kNone) {
        own.waits_for = receive.from;
        return false;
      }
      if (notes_[id].is_rendezvous) answer(receive, notes_[id]);
      receive.note = id;
    }
    if (own.has_rendezvous && own.rendezvous.sent == kNever) {
      own.waits_for = kAnswer;
      return false;
    }
    work_off(actor, own);
    return true;
  }

 private:
  static constexpr uint32_t kBlocking = kNone - 1;
  static constexpr Rank kAnswer = kNoRank - 1;
  // Lists are searched from their start, which is only fast while they are short.
  static constexpr uint32_t kLongestSearch = 512;

  struct Label {
    uint32_t communicator, tag, sequence;
    bool operator==(const Label&) const = default;
  };
  struct alignas(64) Note {
    Label label;
    uint32_t next;
    Time posted;
    Time arrives;  // the data, or the RTS of a rendezvous that is not yet answered
    Time copying, work;
    Bytes packed;  // kNoLimit if unpacking is free
    bool is_early, is_rendezvous;
  };
  // A send is kept as a receive without a source. `posted` is then when it is complete, or kNever
  // for a rendezvous.
  struct Receive {
    Rank from = kNoRank;
    Label label{};
    Time posted{};
    uint32_t fragment = 0;
    uint32_t note = kNone;  // or kBlocking, until it is found
  };
  // The notes from one sender, oldest first.
  struct Lane {
    Rank from;
    uint32_t first, last;
  };
  struct Rendezvous {
    Time sending{}, arriving{};  // counted from when the RTS meets its receive
    Time sent = kNever;
    Time receive_posted{};
  };
  struct alignas(64) Own {
    Rank waits_for = kNoRank;
    uint32_t found = 0;
    SmallVector<Lane, 3> lanes;
    SmallVector<Receive, 2> awaited;
    bool has_rendezvous = false;
    Rendezvous rendezvous;
    SmallVector<Receive, 2> slots;
  };

  static void need(bool holds) {
    if (!holds) [[unlikely]]
      throw NeedsProtocol();
  }

  [[gnu::always_inline]] static void await(Own& own, const Receive& receive) {
    own.awaited.push_back(receive);
    need(own.awaited.size() <= kLongestSearch);
  }

  [[gnu::always_inline]] static void keep(Own& own, const Op& op, const Receive& receive) {
    if (op.completion == Completion::kInCall) return await(own, receive);
    if (op.completion == Completion::kNever) return;
    if (op.slot >= own.slots.size()) own.slots.resize(op.slot + 1);
    own.slots[op.slot] = receive;
  }

  void wake(Rank rank) {
    ranks_[rank].waits_for = kNoRank;
    engine_.make_ready(rank);
  }

  [[gnu::always_inline]] void leave(Own& receiver, Rank from, uint32_t id) {
    Lane* lane = std::ranges::find(receiver.lanes, from, &Lane::from);
    if (lane != receiver.lanes.end()) {
      notes_[std::exchange(lane->last, id)].next = id;
      return;
    }
    receiver.lanes.push_back({from, id, id});
    need(receiver.lanes.size() <= kLongestSearch);
  }

  [[gnu::always_inline]] uint32_t take(Own& own, const Receive& receive) {
    Lane* lane = std::ranges::find(own.lanes, receive.from, &Lane::from);
    if (lane == own.lanes.end()) return kNone;
    uint32_t before = kNone;
    uint32_t id = lane->first;
    for (uint32_t passed = 0; notes_[id].label != receive.label; need(++passed < kLongestSearch)) {
      before = std::exchange(id, notes_[id].next);
      if (id == kNone) return kNone;
    }
    const uint32_t next = (before == kNone ? lane->first : notes_[before].next) = notes_[id].next;
    if (next != kNone) {
      prefetch(&notes_[next]);
    } else if (before != kNone) {
      lane->last = before;
    } else {
      *lane = own.lanes.back();
      own.lanes.pop_back();
    }
    return id;
  }

  void answer(const Receive& receive, Note& note) {
    need(receive.note == kBlocking);
    Own& sender = ranks_[receive.from];
    const Time matched = std::max(note.arrives, receive.posted);
    note.arrives = checked(matched + sender.rendezvous.arriving);
    sender.rendezvous.sent = matched + sender.rendezvous.sending;
    sender.rendezvous.receive_posted = receive.posted;
    if (sender.waits_for == kAnswer) wake(receive.from);
  }

  [[gnu::always_inline]] void work_off(Actor& actor, Own& own) {
    Time partners_ready{};
    if (own.has_rendezvous) partners_ready = own.rendezvous.receive_posted;
    for (const Receive& receive : own.awaited) {
      if (receive.from == kNoRank) {
        completions_.add_step({}, receive.posted == kNever ? own.rendezvous.sent : receive.posted);
        continue;
      }
      const Note& note = notes_[receive.note];
      Time work = note.work;
      if (receive.fragment > 0 && note.packed != kNoLimit)
        work += local_.packing(actor.rank, note.packed, receive.fragment);
      completions_.add_work({}, std::max(note.arrives, receive.posted), note.copying, work,
                            note.is_early, actor);
      partners_ready = std::max(partners_ready, note.posted);
      notes_.give_back(receive.note);
    }
    actor.waiting += std::max(partners_ready - actor.clock, Time{});
    completions_.work_off(actor);
    own.awaited.clear();
    own.found = 0;
    own.has_rendezvous = false;
  }

  const LocalWork& local_;
  Protocol& protocol_;
  Engine& engine_;
  KnownCosts known_;
  Completions completions_;
  bool has_copies_;
  LargeVector<Own> ranks_;
  Pool<Note> notes_;
};

}  // namespace foretrace
