#include "replay/mpi/engine.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <ranges>
#include <unordered_map>

#include "replay/core/interrupt.h"
#include "replay/core/prefetch.h"
#include "replay/mpi/actor.h"
#include "replay/mpi/chances.h"
#include "replay/mpi/completions.h"
#include "replay/mpi/historian.h"
#include "replay/mpi/protocol.h"
#include "replay/mpi/stalls.h"
#include "replay/mpi/totals.h"

namespace foretrace {
namespace {

// An actor waits for the others to catch up after so many sends, or its messages could pile up.
constexpr uint32_t kMostSendsAtOnce = 32;
constexpr uint32_t kMostSendsAhead = 2048;

// A request that one thread starts and another waits for. Either may come first in the replay.
struct Handover {
  std::optional<Request> request;
  uint32_t waiter = kNone;
};

class Engine {
 public:
  Engine(Source& source, const MpiCosts& costs, Fabric& fabric, Network& network, Kept kept)
      : source_(source),
        costs_(costs),
        historian_(kept.history ? std::make_unique<Historian>(outcome_.history, source) : nullptr),
        protocol_(costs, fabric, network, outcome_, kept.transfers, historian_.get()),
        messages_(protocol_.messages()),
        planner_(costs.rules, fabric.node_of_rank()) {
    streams_.reserve(source.streams().size());
    for (const Stream& stream : source.streams()) {
      Actor& actor = streams_.emplace_back();
      actor.rank = stream.rank;
      actor.stream = static_cast<uint32_t>(streams_.size() - 1);
      actor.clock = actor.waiting = actor.entered = stream.start;
      protocol_.add_stream(actor.rank, actor.stream);
      ready_.push_back(actor.stream);
    }
    std::ranges::reverse(ready_);
    network.expects = [this](std::span<const uint32_t> messages) { fetch(messages); };
  }

  Outcome run() {
    do {
      resume_all();
    } while (protocol_.advance(ahead_.empty() ? kNever : ahead_.top().first) ||
             release_earliest() || give_up_on_sends());
    refuse_deadlock(streams_, source_, messages_);
    warn_of_unmatched(messages_, outcome_.warnings);
    sum_up(streams_, source_, outcome_);
    chances_.warn(outcome_);
    return std::move(outcome_);
  }

 private:
  // Streams come first; the ids after them are non-blocking collectives.
  [[nodiscard]] bool is_stream(uint32_t id) const { return id < streams_.size(); }
  [[nodiscard]] uint32_t first_nonblocking() const {
    return static_cast<uint32_t>(streams_.size());
  }
  Actor& actor_of(uint32_t id) {
    return is_stream(id) ? streams_[id] : nonblocking_[id - first_nonblocking()];
  }

  void wake() {
    for (const uint32_t id : protocol_.woken()) {
      if (--actor_of(id).missing == 0) ready_.push_back(id);
    }
    protocol_.woken().clear();
  }

  // The one woken last goes first, because its data and its partners' are still in the cache.
  void resume_all() {
    for (wake(); !ready_.empty(); wake()) {
      const uint32_t id = ready_.back();
      ready_.pop_back();
      resume(id);
    }
  }

  // In passes, because each tells where the next one's data is.
  void fetch(std::span<const uint32_t> messages) {
    const auto each_waiter = [&](const auto& visit) {
      for (const uint32_t id : messages) {
        for (const uint32_t waiter : messages_[id].waiters) {
          if (waiter != kNone) visit(actor_of(waiter));
        }
      }
    };
    for (const uint32_t id : messages) prefetch<sizeof(Message)>(&messages_[id]);
    each_waiter([](const Actor& actor) { prefetch<Actor::kBusiestBytes>(&actor); });
    for (const uint32_t id : messages) {
      messages_.prefetch_mailbox(messages_[id].envelope.from);
      messages_.prefetch_mailbox(messages_[id].envelope.to);
    }
    each_waiter([&](const Actor& actor) {
      for (const Request request : actor.awaited | std::views::take(2)) {
        prefetch<sizeof(Message)>(&messages_[request.message]);
      }
    });
  }

  bool release_earliest() {
    if (ahead_.empty()) return false;
    ready_.push_back(ahead_.top().second);
    ahead_.pop();
    return true;
  }

  bool give_up_on_sends() {
    for (Actor& actor : streams_) {
      if (chances_.give_up_on_sends(actor, messages_)) ready_.push_back(actor.stream);
    }
    return !ready_.empty();
  }

  void resume(uint32_t id) {
    Actor& actor = actor_of(id);
    prefetch<Actor::kBusiestBytes>(&actor);
    for (const Request request : actor.awaited)
      prefetch<sizeof(Message)>(&messages_[request.message]);
    messages_.prefetch_unmatched(actor.rank);
    const uint32_t most_sends = std::min(actor.sends + kMostSendsAtOnce, kMostSendsAhead);
    for (;; poll_()) {
      if (actor.blocks) {
        if (actor.missing > 0) return;
        finish_waiting(actor);
      }
      if (actor.sends >= most_sends && actor.missing == 0) {
        actor.sends = 0;
        ahead_.emplace(actor.clock, id);
        return;
      }
      if (actor.collective.is_active()) {
        next_round(actor, id);
      } else if (!is_stream(id)) {
        posted(actor, actor.promised, actor.clock);
        protocol_.fulfil(actor.promised, actor.clock, actor.partners_ready);
        nonblocking_.give_back(id - first_nonblocking());
        return;
      } else if (source_.next(id, op_)) {
        perform(actor, op_);
      } else {
        leave_call(actor);
        actor.finished = true;
        return;
      }
    }
  }

  void perform(Actor& actor, const Op& op) {
    if (op.starts_call) {
      const Time compute = costs_.compute(op);
      protocol_.computes(actor.stream, actor.clock, actor.clock + compute);
      leave_call(actor);
      actor.call = op.call;
      actor.chance = op.chance;
      spend(actor, compute);
      actor.entered = actor.clock;
      if (historian_) historian_->enters(actor);
      actor.since_send += compute;
      actor.since_receive += compute;
      actor.clock += from_picoseconds(static_cast<double>(costs_.poll.count()) * op.polls);
    }
    const uint32_t purpose = op.is_control ? Envelope::kOneSided : 0;
    switch (op.kind) {
      case OpKind::kPause:
        spend(actor, op.pause);
        if (op.is_file) add_bytes(outcome_.file_bytes, op.bytes + op.fetched);
        if (op.completion != Completion::kInCall) keep(actor, op, nothing(actor));
        break;
      case OpKind::kSend:
        if (op.peer < streams_.size()) prefetch(&streams_[op.peer]);
        outcome_.messages += op.is_control ? 0 : 1;
        add_bytes(outcome_.bytes, op.bytes);
        keep(actor, op,
             send({actor.rank, op.peer, op.communicator, op.tag, op.sequence, purpose}, op.bytes,
                  op.mode, actor));
        break;
      case OpKind::kReceive: {
        const Envelope envelope{op.peer, actor.rank, op.communicator, op.tag, op.sequence, purpose};
        keep(actor, op,
             op.is_probe ? protocol_.probe(envelope) : receive(envelope, actor.stream, actor));
        break;
      }
      case OpKind::kWait:
        wait_for_slot(actor, op);
        break;
      case OpKind::kCollective:
        start_collective(actor, op);
        break;
      case OpKind::kAccess:
        actor.last_access = protocol_.access(actor.rank, op, actor.call, actor.clock);
        keep(actor, op, posted(actor, {actor.last_access, kSender}, actor.clock));
        break;
      case OpKind::kAcknowledge:
        keep(actor, op, {actor.last_access, kReceiver});
        break;
      case OpKind::kLock:
        op.lock == LockStep::kRelease ? protocol_.unlock(actor.rank, op, actor.clock)
                                      : keep(actor, op, lock(actor, op));
        break;
    }
    actor.blocks = op.blocks;
  }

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
    return posted(actor, protocol_.receive(envelope, stream, actor.clock), actor.clock);
  }

  Request lock(Actor& actor, const Op& op) {
    const Request request = protocol_.lock(actor.rank, op, actor.clock);
    return posted(actor, request, actor.clock);
  }

  void leave_call(const Actor& actor) {
    if (historian_) historian_->leaves(actor);
    std::vector<double>& calls = outcome_.call_ps;
    if (actor.call >= calls.size()) calls.resize(actor.call + 1);
    calls[actor.call] += static_cast<double>((actor.clock - actor.entered).count());
  }

  Request nothing(const Actor& actor) {
    const Request request = protocol_.promise();
    protocol_.fulfil(request, actor.clock, {});
    return posted(actor, request, actor.clock);
  }

  static void spend(Actor& actor, Time time) {
    actor.clock = checked(actor.clock + time);
    actor.compute += time;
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
      await(actor.stream, actor, actor.slots[op.slot]);
    } else {
      hand_over(actor, op, {std::nullopt, actor.stream});
    }
  }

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
      await(other.waiter, streams_[other.waiter], *half.request);
      protocol_.woken().push_back(other.waiter);
    }
  }

  // Time before the last partner was ready is waiting; the rest is transfer.
  void finish_waiting(Actor& actor) {
    actor.blocks = false;
    if (actor.awaited.empty()) return;
    Time partners_ready{};
    Request latest{};
    const Time began = actor.clock;
    for (const Request request : actor.awaited) {
      const Message& message = messages_[request.message];
      const Time ready = request.side == kSender
                             ? completions_.add_send(request, message)
                             : completions_.add_receive(request, message, costs_, actor);
      if (ready > partners_ready) std::tie(partners_ready, latest) = std::pair(ready, request);
      if (message.leg == Message::Leg::kProbe) chances_.probed(actor, message.ends[kSender].done);
    }
    if (partners_ready > began) {
      actor.waiting += partners_ready - began;
      if (historian_) historian_->waits(actor, latest, messages_[latest.message], partners_ready);
    }
    actor.partners_ready = std::max(actor.partners_ready, partners_ready);
    if (const auto held = completions_.work_off(actor); held && historian_) {
      const Message& message = messages_[held->request.message];
      historian_->released(actor, held->request, message, held->until,
                           [&] { return protocol_.announced(message); });
    }
    for (const Request request : actor.awaited) messages_.release(request.message);
    actor.awaited.clear();
    chances_.waited(actor, began);
  }

  void start_collective(Actor& actor, const Op& op) {
    const bool is_own = op.completion == Completion::kInCall;
    const uint32_t place = is_own ? kNone : nonblocking_.take();
    Actor& runner = is_own ? actor : nonblocking_[place];
    planner_.start(op, source_.members(op.communicator), source_.first_side(op.communicator),
                   runner.collective);
    actor.clock = checked(actor.clock + costs_.setting_up(op));
    runner.envelope = {.communicator = op.communicator,
                       .sequence = op.sequence,
                       .collective = static_cast<uint32_t>(op.collective) + 1};
    if (is_own) return;
    runner.rank = actor.rank;
    runner.call = actor.call;
    runner.clock = actor.clock;
    runner.waiting = runner.partners_ready = runner.idle_from = runner.idle_to = {};
    runner.promised = protocol_.promise();
    if (historian_) runner.origin = historian_->moment_of(actor, actor.clock);
    ready_.push_back(first_nonblocking() + place);
    keep(actor, op, runner.promised);
  }

  void next_round(Actor& actor, uint32_t id) {
    collectives::Running& running = actor.collective;
    running.next(round_);
    poll_(round_.sends.size() + round_.receives.size() + round_.values.size());
    for (const collectives::Value value : round_.xors) {
      actor.clock = checked(actor.clock + costs_.xoring(running.bytes(value)));
    }
    for (const collectives::Parts parts : round_.copies) {
      actor.clock = checked(actor.clock + costs_.copying(running.bytes(parts)));
    }
    if (round_.sends.size() == 1) {
      const Rank partner = running.members[round_.sends.front().to];
      if (partner < streams_.size()) prefetch(&streams_[partner]);
      messages_.prefetch_mailbox(partner);
    }
    Envelope envelope = actor.envelope;
    envelope.to = actor.rank;
    for (const auto [from, nth] : round_.receives) {
      envelope.tag = round_.tag(nth);
      envelope.from = running.members[from];
      await(id, actor, receive(envelope, kNone, actor));
    }
    envelope.from = actor.rank;
    for (const collectives::Round::Send& step : round_.sends) {
      envelope.to = running.members[step.to];
      envelope.tag = round_.tag(step.nth);
      const Request sent = send(envelope, running.bytes(round_, step), SendMode::kStandard, actor);
      messages_[sent.message].is_combined = step.action == collectives::Action::kCombine;
      await(id, actor, sent);
    }
    actor.blocks = true;
  }

  Source& source_;
  const MpiCosts& costs_;
  Outcome outcome_;
  std::unique_ptr<Historian> historian_;
  Protocol protocol_;
  Messages& messages_;
  collectives::Planner planner_;
  LargeVector<Actor> streams_;
  Pool<Actor> nonblocking_;
  std::vector<uint32_t> ready_;
  using Ahead = std::pair<Time, uint32_t>;
  std::priority_queue<Ahead, std::vector<Ahead>, std::greater<>> ahead_;
  std::unordered_map<uint64_t, Handover> handovers_;
  Chances chances_;
  InterruptPoll poll_;
  // Scratch space.
  Op op_;
  collectives::Round round_;
  Completions completions_;
};

}  // namespace

Outcome replay(Source& source, const MpiCosts& costs, Fabric& fabric, Network& network, Kept kept) {
  return Engine(source, costs, fabric, network, kept).run();
}

}  // namespace foretrace
