#include "replay/mpi/engine.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <ranges>
#include <tuple>
#include <unordered_map>

#include "replay/core/hashing.h"
#include "replay/core/interrupt.h"
#include "replay/core/prefetch.h"
#include "replay/mpi/actor.h"
#include "replay/mpi/arrivals.h"
#include "replay/mpi/buffered_sends.h"
#include "replay/mpi/chances.h"
#include "replay/mpi/completions.h"
#include "replay/mpi/driven.h"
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

// Whether ranks may differ in the size by which the algorithm is chosen. The first to come decides.
bool is_estimated(const Op& op) {
  return (op.collective == Collective::kAllgatherv ||
          op.collective == Collective::kReduceScatter) &&
         !op.has_peers;
}

class Engine {
 public:
  Engine(Source& source, const MpiCosts& costs, Fabric& fabric, Network& network, Kept kept,
         choices::Dealer* dealer, uint64_t shuffle)
      : source_(source),
        costs_(costs),
        historian_(kept.history ? std::make_unique<Historian>(outcome_.history, source) : nullptr),
        protocol_(costs, fabric, network, outcome_, kept.transfers, historian_.get()),
        messages_(protocol_.messages()),
        planner_(costs.rules, fabric.node_of_rank()),
        arrivals_(dealer, protocol_),
        shuffle_(shuffle) {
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
      if (const auto alarm = protocol_.take_alarm()) ring(*alarm);
      resume_all();
    } while (protocol_.advance(ahead_.empty() ? kNever : ahead_.top().first) ||
             release_earliest() || give_up_on_sends());
    refuse_deadlock(streams_, source_, messages_);
    warn_of_unmatched(messages_, outcome_.warnings);
    sum_up(streams_, source_, outcome_);
    protocol_.sum_up();
    for (const Wide time : call_ps_) outcome_.call_ps.push_back(static_cast<double>(time));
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
      if (id >= Arrivals::kFirstId) [[unlikely]] {
        arrivals_.arrived(id);
      } else if (--actor_of(id).missing == 0) {
        ready_.push_back(id);
      }
    }
    protocol_.woken().clear();
  }

  // The one woken last goes first, because its data and its partners' are still in the cache.
  void resume_all() {
    for (wake(); !ready_.empty(); wake()) {
      if (shuffle_ != 0) [[unlikely]] {
        shuffle();
      }
      const uint32_t id = ready_.back();
      ready_.pop_back();
      resume(id);
    }
  }

  [[gnu::noinline]] void shuffle() {
    shuffle_ = mix(shuffle_, 0);
    std::swap(ready_.back(), ready_[shuffle_ % ready_.size()]);
    sends_at_once_ = 1 << mix(shuffle_, 1) % 4;
  }

  // In passes, because each tells where the next one's data is.
  void fetch(std::span<const uint32_t> messages) {
    const auto each_waiter = [&](const auto& visit) {
      for (const uint32_t id : messages) {
        for (const uint32_t waiter : messages_[id].waiters) {
          if (waiter < Arrivals::kFirstId) visit(actor_of(waiter));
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
    const uint32_t most_sends = std::min(actor.sends + sends_at_once_, kMostSendsAhead);
    for (;; poll_()) {
      if (actor.blocks) {
        if (actor.drives) return set_alarm(is_stream(id) ? actor : streams_[actor.driver]);
        if (actor.missing > 0) return;
        finish_waiting(actor, actor.clock);
      }
      if (actor.sends >= most_sends && actor.missing == 0) {
        actor.sends = 0;
        ahead_.emplace(actor.clock, id);
        return;
      }
      if (actor.collective.is_active()) {
        next_round(actor, actor, id);
      } else if (!is_stream(id)) {
        posted(actor, actor.promised, actor.clock);
        protocol_.fulfil(actor.promised, actor.clock, actor.partners_ready);
        nonblocking_.give_back(id - first_nonblocking());
        return;
      } else if (source_.next(id, op_)) {
        perform(actor, op_);
      } else if (!hold_or_finish(actor)) {
        return;
      }
    }
  }

  // For a stream without a next operation. Returns whether it only waits for a decision.
  [[gnu::noinline]] bool hold_or_finish(Actor& actor) {
    if (const auto decision = arrivals_.hold(actor)) {
      await(actor.stream, actor, *decision);
      return actor.blocks = true;
    }
    leave_call(actor);
    actor.finished = true;
    if (actor.drives) let_go_of_driven(actor);
    return false;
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
        buffered_.in_call(actor, source_, [&](Request sent) { await(actor.stream, actor, sent); });
        break;
      case OpKind::kSend: {
        if (op.peer < streams_.size()) prefetch(&streams_[op.peer]);
        outcome_.messages += op.is_control ? 0 : 1;
        add_bytes(outcome_.bytes, op.bytes);
        Request request = send({actor.rank, op.peer, op.communicator, op.tag, op.sequence, purpose},
                               op.bytes, op.mode, actor);
        if (op.mode == SendMode::kBuffered) request = buffer(actor, request);
        keep(actor, op, request);
        break;
      }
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
        if (is_estimated(op)) return postpone(actor, op);
        start_collective(actor, op);
        break;
      case OpKind::kAccess:
        actor.last_access = protocol_.access(op, actor);
        keep(actor, op, posted(actor, {actor.last_access, kSender}, actor.clock));
        break;
      case OpKind::kAcknowledge:
        keep(actor, op, {actor.last_access, kReceiver});
        break;
      case OpKind::kLock:
        if (const auto given = protocol_.lock(op, actor))
          keep(actor, op, posted(actor, *given, actor.clock));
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
    return posted(actor, protocol_.receive(envelope, stream, actor), actor.clock);
  }

  [[gnu::noinline]] Request buffer(const Actor& actor, Request sent) {
    if (!messages_[sent.message].rendezvous) return sent;
    buffered_.add(actor, sent, messages_);
    return nothing(actor);
  }

  void leave_call(const Actor& actor) {
    if (historian_) historian_->leaves(actor);
    if (actor.call >= call_ps_.size()) call_ps_.resize(actor.call + 1);
    call_ps_[actor.call] += static_cast<uint64_t>((actor.clock - actor.entered).count());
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
      actor.awaits_handovers = true;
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

  // Holds the operation until time has reached the stream's clock.
  [[gnu::noinline]] void postpone(Actor& stream, const Op& op) {
    postponed_[stream.stream] = op;
    stream.blocks = true;
    ++stream.missing;
    protocol_.set_alarm({stream.alarm = stream.clock, stream.stream});
  }

  // For a stream that drives collectives: at the first time at which it has anything to do.
  [[gnu::noinline]] void set_alarm(Actor& stream) {
    if (!stream.blocks || postponed_.contains(stream.stream)) return;
    Driven& driven = driven_[stream.stream];
    driven.waits_from = std::min(driven.waits_from, stream.clock);
    const Time time =
        std::max(stream.clock, std::min(complete_at(stream, messages_), next_of(driven).first));
    if (time < stream.alarm) protocol_.set_alarm({stream.alarm = time, stream.stream});
  }

  std::pair<Time, uint32_t> next_of(const Driven& driven) {
    return driven.next([&](uint32_t id) { return complete_at(actor_of(id), messages_); });
  }

  [[gnu::noinline]] void ring(Protocol::Alarm alarm) {
    if (alarm.stream >= Arrivals::kFirstId) return arrivals_.ring(alarm);
    Actor& stream = streams_[alarm.stream];
    if (alarm.time != stream.alarm) return;  // an earlier one took its place
    stream.alarm = kNever;
    if (const auto held = postponed_.extract(alarm.stream)) {
      --stream.missing;
      start_collective(stream, held.mapped());
      stream.blocks = held.mapped().blocks;
      return ready_.push_back(alarm.stream);
    }
    Driven& driven = driven_[alarm.stream];
    if (const auto [time, id] = next_of(driven); time <= alarm.time) {
      drive(stream, driven, id);
      return set_alarm(stream);
    }
    finish_waiting(stream, std::exchange(driven.waits_from, kNever));
    stream.drives = !driven.collectives.empty();
    ready_.push_back(alarm.stream);
  }

  // Ends a round and posts the next. Unless the stream waits for this very collective, the time
  // until then counts towards what it does wait for.
  void drive(Actor& stream, Driven& driven, uint32_t id) {
    Actor& runner = actor_of(id);
    const bool is_awaited = messages_[runner.promised.message].waiters[kSender] == stream.stream;
    work_off(stream, runner, is_awaited ? driven.waits_from : kNever);
    if (is_awaited) chances_.waited(stream, driven.waits_from);
    if (runner.collective.is_active()) {
      const uint32_t call = std::exchange(stream.call, runner.call);
      next_round(stream, runner, id);
      stream.call = call;
    } else {
      protocol_.fulfil(posted(stream, runner.promised, stream.clock), stream.clock, {});
      std::erase(driven.collectives, id);
      nonblocking_.give_back(id - first_nonblocking());
    }
    if (is_awaited) driven.waits_from = stream.clock;
  }

  // Those that a stream has not waited for when it ends go on without it.
  [[gnu::noinline]] void let_go_of_driven(const Actor& stream) {
    for (const uint32_t id : std::exchange(driven_[stream.stream].collectives, {}))
      run_alone(id, stream);
  }

  void run_alone(uint32_t id, const Actor& starter) {
    Actor& runner = actor_of(id);
    runner.drives = false;
    runner.serial = 0;
    runner.clock = starter.clock;
    runner.waiting = runner.partners_ready = runner.idle_from = runner.idle_to = {};
    if (historian_) runner.origin = historian_->moment_of(starter, starter.clock);
    if (runner.missing == 0) ready_.push_back(id);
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
    runner.promised = protocol_.promise();
    runner.blocks = false;
    const uint32_t id = first_nonblocking() + place;
    // Threads are replayed apart, so one that another thread completes has no stream to rely on.
    if (costs_.depends_on_calls() && op.completion == Completion::kInStream) {
      actor.drives = runner.drives = true;
      runner.driver = actor.stream;
      Driven& driven = driven_[actor.stream];
      driven.collectives.push_back(id);
      drive(actor, driven, id);
    } else {
      run_alone(id, actor);
    }
    keep(actor, op, runner.promised);
  }

  // Posts a round of the runner's collective, in the actor's time.
  void next_round(Actor& actor, Actor& runner, uint32_t id) {
    collectives::Running& running = runner.collective;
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
    Envelope envelope = runner.envelope;
    envelope.to = actor.rank;
    for (const auto [from, nth] : round_.receives) {
      envelope.tag = round_.tag(nth);
      envelope.from = running.members[from];
      await(id, runner, receive(envelope, &actor == &runner ? kNone : actor.stream, actor));
    }
    envelope.from = actor.rank;
    for (const collectives::Round::Send& step : round_.sends) {
      envelope.to = running.members[step.to];
      envelope.tag = round_.tag(step.nth);
      const Request sent = send(envelope, running.bytes(round_, step), SendMode::kStandard, actor);
      messages_[sent.message].is_combined = step.action == collectives::Action::kCombine;
      await(id, runner, sent);
    }
    runner.blocks = true;
  }

  Source& source_;
  const MpiCosts& costs_;
  Outcome outcome_;
  std::unique_ptr<Historian> historian_;
  Protocol protocol_;
  Messages& messages_;
  collectives::Planner planner_;
  Arrivals arrivals_;
  LargeVector<Actor> streams_;
  Pool<Actor> nonblocking_;
  std::vector<uint32_t> ready_;
  using Ahead = std::pair<Time, uint32_t>;
  std::priority_queue<Ahead, std::vector<Ahead>, std::greater<>> ahead_;
  std::unordered_map<uint64_t, Handover> handovers_;
  // By stream.
  std::unordered_map<uint32_t, Driven> driven_;
  std::unordered_map<uint32_t, Op> postponed_;
  BufferedSends buffered_;
  std::vector<Wide> call_ps_;
  uint64_t shuffle_;
  uint32_t sends_at_once_ = kMostSendsAtOnce;
  Chances chances_;
  InterruptPoll poll_;
  // Scratch space.
  Op op_;
  collectives::Round round_;
  Completions completions_;
};

}  // namespace

Outcome replay(Source& source, const MpiCosts& costs, Fabric& fabric, Network& network, Kept kept,
               choices::Dealer* dealer, uint64_t shuffle) {
  return Engine(source, costs, fabric, network, kept, dealer, shuffle).run();
}

}  // namespace foretrace
