#include "replay/mpi/engine.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <queue>
#include <ranges>

#include "replay/history/stream_totals.h"
#include "replay/mpi/arrivals.h"
#include "replay/mpi/buffered_sends.h"
#include "replay/mpi/rounds.h"
#include "replay/mpi/stalls.h"
#include "replay/mpi/totals.h"
#include "replay/support/hashing.h"
#include "replay/support/interrupt.h"
#include "replay/support/prefetch.h"

namespace foretrace {
namespace {

// An actor waits for the others to catch up after so many sends, or its messages could pile up.
constexpr uint32_t kMostSendsAtOnce = 32;
constexpr uint32_t kMostSendsAhead = 2048;

class Engine {
 public:
  Engine(Source& source, const MpiCosts& costs, Fabric& fabric, Network& network, Kept kept,
         GivenUp& given_up, choices::Dealer* dealer, uint64_t shuffle)
      : source_(source),
        costs_(costs),
        historian_(kept.history ? std::make_unique<Historian>(outcome_.history, source) : nullptr),
        protocol_(costs, fabric, network, outcome_, kept.transfers, historian_.get()),
        messages_(protocol_.messages()),
        chances_(given_up),
        requests_(costs, protocol_, actors_, chances_, historian_.get()),
        rounds_(source, costs, fabric, protocol_, actors_, requests_, chances_, historian_.get()),
        arrivals_(dealer, protocol_),
        shuffle_(shuffle) {
    actors_.streams.reserve(source.streams().size());
    for (const Stream& stream : source.streams()) {
      Actor& actor = actors_.streams.emplace_back();
      actor.rank = stream.rank;
      actor.stream = static_cast<uint32_t>(actors_.streams.size() - 1);
      actor.clock = actor.waiting = actor.entered = stream.start;
      protocol_.add_stream(actor.rank, actor.stream);
      actors_.ready.push_back(actor.stream);
    }
    std::ranges::reverse(actors_.ready);
    network.expects = [this](std::span<const uint32_t> messages) { fetch(messages); };
  }

  Outcome run() {
    do {
      if (const auto alarm = protocol_.take_alarm())
        alarm->stream >= Arrivals::kFirstId ? arrivals_.ring(*alarm) : rounds_.ring(*alarm);
      resume_all();
    } while (protocol_.advance(ahead_.empty() ? kNever : ahead_.top().first) ||
             release_earliest() || give_up_on_sends());
    refuse_deadlock(actors_.streams, source_, messages_);
    warn_of_unmatched(messages_, outcome_.warnings);
    std::vector<StreamTotals> totals;
    for (const Actor& actor : actors_.streams)
      totals.push_back({actor.clock, actor.compute, actor.waiting});
    sum_up(totals, source_, outcome_);
    protocol_.sum_up();
    for (const Wide time : call_ps_) outcome_.call_ps.push_back(static_cast<double>(time));
    chances_.warn(outcome_);
    return std::move(outcome_);
  }

 private:
  void wake() {
    for (const uint32_t id : protocol_.woken()) {
      if (id >= Arrivals::kFirstId) [[unlikely]] {
        arrivals_.arrived(id);
      } else if (--actors_[id].missing == 0) {
        actors_.ready.push_back(id);
      }
    }
    protocol_.woken().clear();
  }

  // The one woken last goes first, because its data and its partners' are still in the cache.
  void resume_all() {
    for (wake(); !actors_.ready.empty(); wake()) {
      if (shuffle_ != 0) [[unlikely]] {
        shuffle();
      }
      const uint32_t id = actors_.ready.back();
      actors_.ready.pop_back();
      resume(id);
    }
  }

  [[gnu::noinline]] void shuffle() {
    shuffle_ = mix(shuffle_, 0);
    std::swap(actors_.ready.back(), actors_.ready[shuffle_ % actors_.ready.size()]);
    sends_at_once_ = 1 << mix(shuffle_, 1) % 4;
  }

  // In passes, because each tells where the next one's data is.
  void fetch(std::span<const uint32_t> messages) {
    const auto each_waiter = [&](const auto& visit) {
      for (const uint32_t id : messages) {
        for (const uint32_t waiter : messages_[id].waiters) {
          if (waiter < Arrivals::kFirstId) visit(actors_[waiter]);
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
    actors_.ready.push_back(ahead_.top().second);
    ahead_.pop();
    return true;
  }

  bool give_up_on_sends() {
    for (Actor& actor : actors_.streams) {
      if (arrivals_.holds(actor.stream)) continue;
      if (chances_.give_up_on_sends(actor, messages_)) actors_.ready.push_back(actor.stream);
    }
    return !actors_.ready.empty();
  }

  void resume(uint32_t id) {
    Actor& actor = actors_[id];
    prefetch<Actor::kBusiestBytes>(&actor);
    for (const Request request : actor.awaited)
      prefetch<sizeof(Message)>(&messages_[request.message]);
    messages_.prefetch_unmatched(actor.rank);
    const uint32_t most_sends = std::min(actor.sends + sends_at_once_, kMostSendsAhead);
    for (;; poll_()) {
      if (actor.blocks) {
        if (actor.drives)
          return rounds_.set_alarm(actors_.is_stream(id) ? actor : actors_.streams[actor.driver]);
        if (actor.missing > 0) return;
        requests_.finish_waiting(actor, actor.clock);
      }
      if (actor.sends >= most_sends && actor.missing == 0) {
        actor.sends = 0;
        ahead_.emplace(actor.clock, id);
        return;
      }
      if (actor.collective.is_active()) {
        rounds_.next_round(actor, actor, id);
      } else if (!actors_.is_stream(id)) {
        return rounds_.finish(actor, id);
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
      requests_.await(actor.stream, actor, *decision);
      return actor.blocks = true;
    }
    leave_call(actor);
    actor.finished = true;
    if (actor.drives) rounds_.let_go_of_driven(actor);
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
    const auto await = [&](Request request) { requests_.await(actor.stream, actor, request); };
    switch (op.kind) {
      case OpKind::kPause:
        spend(actor, op.pause);
        if (op.is_file) add_bytes(outcome_.file_bytes, op.bytes + op.fetched);
        if (op.completion == Completion::kInRank && op.buffer == BufferStep::kNone) {
          requests_.keep(actor, op, requests_.thread_end(actor));
        } else if (op.completion != Completion::kInCall) {
          requests_.keep(actor, op, requests_.nothing(actor));
        }
        if (op.buffer != BufferStep::kNone) buffered_.perform(actor, op, await);
        break;
      case OpKind::kSend: {
        if (op.peer < actors_.streams.size()) prefetch(&actors_.streams[op.peer]);
        outcome_.messages += op.is_control ? 0 : 1;
        add_bytes(outcome_.bytes, op.bytes);
        Request request =
            requests_.send({actor.rank, op.peer, op.communicator, op.tag, op.sequence, purpose},
                           op.bytes, op.mode, actor);
        if (op.mode == SendMode::kBuffered) request = buffer(actor, op, request);
        requests_.keep(actor, op, request);
        break;
      }
      case OpKind::kReceive: {
        const Envelope envelope{op.peer, actor.rank, op.communicator, op.tag, op.sequence, purpose};
        requests_.keep(actor, op,
                       op.is_probe ? protocol_.probe(envelope)
                                   : requests_.receive(envelope, actor.stream, actor));
        break;
      }
      case OpKind::kWait:
        requests_.wait_for_slot(actor, op);
        buffered_.wait_for_slot(actor, op, await);
        break;
      case OpKind::kCollective:
        return rounds_.start(actor, op);
      case OpKind::kAccess:
        actor.last_access = protocol_.access(op, actor);
        requests_.keep(actor, op,
                       requests_.posted(actor, {actor.last_access, kSender}, actor.clock));
        break;
      case OpKind::kAcknowledge:
        requests_.keep(actor, op, {actor.last_access, kReceiver});
        break;
      case OpKind::kLock:
        if (const auto given = protocol_.lock(op, actor))
          requests_.keep(actor, op, requests_.posted(actor, *given, actor.clock));
        break;
    }
    actor.blocks = op.blocks;
  }

  [[gnu::noinline]] Request buffer(const Actor& actor, const Op& op, Request sent) {
    if (!messages_[sent.message].rendezvous) return sent;
    buffered_.add(actor, op.communicator, sent, messages_);
    return requests_.nothing(actor);
  }

  void leave_call(const Actor& actor) {
    if (historian_) historian_->leaves(actor);
    if (actor.call >= call_ps_.size()) call_ps_.resize(actor.call + 1);
    call_ps_[actor.call] += static_cast<uint64_t>((actor.clock - actor.entered).count());
  }

  static void spend(Actor& actor, Time time) {
    actor.clock = checked(actor.clock + time);
    actor.compute += time;
  }

  Source& source_;
  const MpiCosts& costs_;
  Outcome outcome_;
  std::unique_ptr<Historian> historian_;
  Protocol protocol_;
  Messages& messages_;
  Actors actors_;
  Chances chances_;
  Requests requests_;
  Rounds rounds_;
  Arrivals arrivals_;
  using Ahead = std::pair<Time, uint32_t>;
  std::priority_queue<Ahead, std::vector<Ahead>, std::greater<>> ahead_;
  BufferedSends buffered_;
  std::vector<Wide> call_ps_;
  uint64_t shuffle_;
  uint32_t sends_at_once_ = kMostSendsAtOnce;
  InterruptPoll poll_;
  Op op_;  // scratch space
};

}  // namespace

Outcome replay(Source& source, const MpiCosts& costs, Fabric& fabric, Network& network, Kept kept,
               GivenUp& given_up, choices::Dealer* dealer, uint64_t shuffle) {
  return Engine(source, costs, fabric, network, kept, given_up, dealer, shuffle).run();
}

}  // namespace foretrace
