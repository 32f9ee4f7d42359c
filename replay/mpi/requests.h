// An actor's requests: posting them, keeping them for the call that waits, and ending that wait.
#pragma once

#include <algorithm>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "replay/mpi/actors.h"
#include "replay/mpi/chances.h"
#include "replay/mpi/completions.h"
#include "replay/mpi/protocol.h"

namespace foretrace {

class Requests {
 public:
  // `historian` may be null.
  Requests(const MpiCosts& costs, Protocol& protocol, Actors& actors, Chances& chances,
           Historian* historian)
      : costs_(costs),
        protocol_(protocol),
        messages_(protocol.messages()),
        actors_(actors),
        chances_(chances),
        historian_(historian) {}

  Request posted(const Actor& actor, Request request, Time time) {
    if (historian_) historian_->posts(actor, request, time);
    return request;
  }

  Request send(const Envelope& envelope, Bytes bytes, SendMode mode, Actor& actor) {
    ++actor.sends;
    const Request request = protocol_.send(envelope, bytes, mode, actor);
    return posted(actor, request, messages_[request.message].ends[kSender].posted);
  }

  Request receive(const Envelope& envelope, uint32_t stream, const Actor& actor) {
    return posted(actor, protocol_.receive(envelope, stream, actor), actor.clock);
  }

  Request nothing(const Actor& actor) {
    const Request request = protocol_.promise();
    protocol_.fulfil(request, actor.clock, {});
    return posted(actor, request, actor.clock);
  }

  // For a thread that joins the actor.
  [[gnu::noinline]] Request thread_end(const Actor& actor) {
    const Request request = protocol_.promise();
    messages_[request.message].leg = Message::Leg::kThreadEnd;
    protocol_.fulfil(request, actor.clock, actor.clock);
    return posted(actor, request, actor.clock);
  }

  void await(uint32_t id, Actor& actor, Request request) {
    actor.awaited.push_back(request);
    Message& message = messages_[request.message];
    if (message.ends[request.side].done != kNever) return;
    message.waiters[request.side] = id;
    ++actor.missing;
  }

  void keep(Actor& actor, const Op& op, Request request) {
    switch (op.completion) {
      case Completion::kInCall:
        await(actor.stream, actor, request);
        break;
      case Completion::kNever:
        messages_.release(request.message);
        break;
      case Completion::kInStream:
        if (op.slot >= actor.slots.size()) actor.slots.resize(op.slot + 1);
        actor.slots[op.slot] = request;
        break;
      case Completion::kInRank:
        hand_over(actor, op, {request, kNone});
        break;
    }
  }

  void wait_for_slot(Actor& actor, const Op& op) {
    if (op.completion == Completion::kInStream) {
      const Request request = actor.slots[op.slot];
      if (!chances_.gives_up(actor, request, messages_)) await(actor.stream, actor, request);
    } else {
      actor.awaits_handovers = true;
      hand_over(actor, op, {std::nullopt, actor.stream});
    }
  }

  void finish_waiting(Actor& actor, Time began) {
    actor.blocks = false;
    if (actor.awaited.empty()) return;
    if (actor.awaits_handovers) sort_handovers(actor);
    work_off(actor, actor, began);
    chances_.waited(actor, began);
  }

  // Completes what `owner` awaits, in the actor's time. From `began` until the last partner was
  // ready is waiting; the rest is transfer.
  void work_off(Actor& actor, Actor& owner, Time began) {
    Time partners_ready{};
    Request latest{};
    for (const Request request : owner.awaited) {
      const Message& message = messages_[request.message];
      const Time ready = request.side == kSender
                             ? completions_.add_send(request, message)
                             : completions_.add_receive(request, message, costs_, actor);
      if (ready > partners_ready) std::tie(partners_ready, latest) = std::pair(ready, request);
      if (message.leg == Message::Leg::kProbe) chances_.probed(actor, message.ends[kSender].done);
    }
    if (partners_ready > began) {
      actor.waiting += partners_ready - began;
      if (historian_)
        historian_->waits(actor, latest, messages_[latest.message], began, partners_ready);
    }
    actor.partners_ready = std::max(actor.partners_ready, partners_ready);
    if (const auto held = completions_.work_off(actor); held && historian_) {
      const Message& message = messages_[held->request.message];
      historian_->released(actor, held->request, message, held->until,
                           [&] { return protocol_.announced(message); });
    }
    for (const Request request : owner.awaited) messages_.release(request.message);
    owner.awaited.clear();
  }

 private:
  // A request that one thread starts and another waits for. Either may come first in the replay.
  struct Handover {
    std::optional<Request> request;
    uint32_t waiter = kNone;
  };

  void hand_over(Actor& actor, const Op& op, Handover half) {
    const auto [entry, is_first] =
        handovers_.try_emplace(uint64_t{actor.rank} << 32 | op.slot, half);
    const Handover other = entry->second;
    if (is_first) {
      if (!half.request) ++actor.missing;
      return;
    }
    handovers_.erase(entry);
    if (other.request) {
      await(actor.stream, actor, *other.request);
    } else if (half.request) {
      await(other.waiter, actors_.streams[other.waiter], *half.request);
      protocol_.woken().push_back(other.waiter);
    }
  }

  // They were added in the order in which the threads happened to run.
  [[gnu::noinline]] void sort_handovers(Actor& actor) {
    actor.awaits_handovers = false;
    std::ranges::sort(actor.awaited, {}, [&](Request request) {
      const Message& message = messages_[request.message];
      const auto& [posted, done] = message.ends[request.side];
      return std::tuple(posted, done, uint32_t{request.side}, message.envelope.from,
                        message.order());
    });
  }

  const MpiCosts& costs_;
  Protocol& protocol_;
  Messages& messages_;
  Actors& actors_;
  Chances& chances_;
  Historian* historian_;
  std::unordered_map<uint64_t, Handover> handovers_;
  Completions completions_;
};

}  // namespace foretrace
