// Posts an actor's requests, stores them for the call that waits for them, and ends that wait.
#pragma once

#include <algorithm>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "replay/mpi/completions.h"
#include "replay/mpi/free_clocks.h"
#include "replay/mpi/nondeterminism.h"
#include "replay/mpi/protocol.h"

namespace foretrace {

class Waits {
 public:
  Waits(const MpiCosts& costs, const LocalWork& local, Protocol& protocol, Engine& engine,
        NondeterministicCalls& nondeterministic, const Observers& observers)
      : protocol_(protocol),
        engine_(engine),
        requests_(engine.requests),
        nondeterministic_(nondeterministic),
        observers_(observers),
        completions_(costs, local, protocol.cells) {}

  // All requests must then be those of blocking collectives.
  void keep_free_clocks(Bytes eager_limit) { free_.emplace(eager_limit); }

  Request posted(const Actor& actor, Request request, Time time) {
    observers_.tell<&Observer::posts>(actor, request, time);
    return request;
  }

  Request send(const Envelope& envelope, Bytes bytes, SendMode mode, Buffers buffers, Actor& actor,
               Role role = {}) {
    ++actor.sends;
    const Request request = protocol_.send(envelope, bytes, mode, buffers, actor, role);
    if (free_) free_->sends(request.entry, actor, bytes, mode);
    return posted(actor, request, requests_.message(request.entry).posted[kSender]);
  }

  Request receive(const Envelope& envelope, uint32_t thread, const Actor& actor,
                  uint32_t fragment = 0, bool is_blocking = false) {
    const Request request = protocol_.receive(envelope, thread, actor, is_blocking);
    if (free_) free_->expects(request.entry, actor);
    if (fragment > 0 || completions_.may_unpack()) completions_.will_unpack(request, fragment);
    return posted(actor, request, actor.clock);
  }

  // Returns a request that is complete at the actor's clock. Only another thread that joins the
  // actor can be delayed by such a request.
  [[gnu::noinline]] Request completed(const Actor& actor, bool is_thread_end = false) {
    const Request request = requests_.make_promise(
        {is_thread_end ? Promise::Kind::kThreadEnd : Promise::Kind::kCollective});
    requests_.fulfil(request, actor.clock, is_thread_end ? actor.clock : Time{});
    return posted(actor, request, actor.clock);
  }

  // Awaits, frees or stores an operation's request, as op.completion says.
  [[gnu::always_inline]] void keep(Actor& actor, const Op& op, Request request) {
    switch (op.completion) {
      case Completion::kInCall:
        engine_.await(actor, request);
        break;
      case Completion::kNever:
        requests_.release(request.entry);
        break;
      case Completion::kInThread:
        if (op.slot >= actor.slots.size()) actor.slots.resize(op.slot + 1);
        actor.slots[op.slot] = request;
        break;
      case Completion::kInRank:
        hand_over(actor, op, {request, kNone});
        break;
    }
  }

  void wait_for_slot(Actor& actor, const Op& op) {
    if (op.completion == Completion::kInThread) {
      FORETRACE_ASSERT(op.slot < actor.slots.size());
      const Request request = actor.slots[op.slot];
      if (!nondeterministic_.gives_up(actor, request)) engine_.await(actor, request);
    } else {
      actor.awaits_handovers = true;
      hand_over(actor, op, {std::nullopt, actor.thread});
    }
  }

  [[gnu::always_inline]] void finish_waiting(Actor& actor, Time began) {
    actor.blocks = false;
    actor.unwaited_bytes = 0;
    if (actor.awaited.empty()) return;
    if (actor.awaits_handovers) sort_handovers(actor);
    observers_.tell<&Observer::completes>(actor);
    work_off(actor, actor, began);
    nondeterministic_.waited(actor, began);
  }

  // Finishes the requests that `owner` awaits, on the actor's clock. The time from `began` until
  // the last partner was ready counts as waiting, and the rest as transfer.
  void work_off(Actor& actor, Actor& owner, Time began) {
    Time partners_ready{};
    Request latest{};
    for (const Request& request : owner.awaited) {
      constexpr ptrdiff_t kAhead = 8;
      if (owner.awaited.end() - &request > kAhead) requests_.prefetch((&request)[kAhead].entry);
      const Time done = requests_.done(request);
      FORETRACE_ASSERT(done != kNever);
      const Time ready = completions_.add(request, requests_.cause(request.entry), done, actor);
      if (ready > partners_ready) std::tie(partners_ready, latest) = std::pair(ready, request);
      if (free_)
        actor.free_clock = std::max(actor.free_clock, free_->ready(request.entry, request.side));
      if (requests_.is_probe(request)) nondeterministic_.probed(actor, done);
    }
    if (partners_ready > began) {
      actor.waiting += partners_ready - began;
      observers_.tell<&Observer::waits>(actor, latest, began, partners_ready);
    }
    actor.partners_ready = std::max(actor.partners_ready, partners_ready);
    if (const auto held = completions_.work_off(actor))
      observers_.tell<&Observer::resumes>(actor, held->request, held->until);
    for (const Request request : owner.awaited) requests_.release(request.entry);
    owner.awaited.clear();
  }

 private:
  // A request that one thread starts and another thread waits for. The replay may reach either
  // thread first.
  struct Handover {
    std::optional<Request> request;
    uint32_t waiter = kNone;
  };

  [[gnu::noinline]] void hand_over(Actor& actor, const Op& op, Handover half) {
    const auto [entry, is_first] =
        handovers_.try_emplace(uint64_t{actor.rank} << 32 | op.slot, half);
    const Handover other = entry->second;
    if (is_first) {
      if (!half.request) ++actor.missing;
      return;
    }
    handovers_.erase(entry);
    if (other.request) {
      engine_.await(actor, *other.request);
    } else if (half.request) {
      engine_.await(engine_[other.waiter], *half.request);
      requests_.woken.push_back(other.waiter);
    }
  }

  // Sorts the actor's awaited requests into a reproducible order, because they were added in the
  // order in which the threads happened to be replayed.
  [[gnu::noinline]] void sort_handovers(Actor& actor) {
    actor.awaits_handovers = false;
    std::ranges::sort(actor.awaited, {}, [&](Request request) {
      const Message message =
          requests_.promise(request) != nullptr ? Message{} : requests_.message(request.entry);
      return std::tuple(message.posted.at(request.side), requests_.done(request),
                        uint32_t{request.side}, message.envelope.from, message.order());
    });
  }

  Protocol& protocol_;
  Engine& engine_;
  Requests& requests_;
  NondeterministicCalls& nondeterministic_;
  const Observers& observers_;
  std::unordered_map<uint64_t, Handover> handovers_;
  Completions completions_;
  std::optional<FreeClocks> free_;
};

}  // namespace foretrace
