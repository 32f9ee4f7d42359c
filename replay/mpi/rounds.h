// Takes collectives through their rounds of messages.
//
// A blocking one is its stream's own work. A non-blocking one runs beside the stream, unless the
// MPI makes progress only inside its calls. Then the stream that started it drives it: in any call,
// it ends each round whose messages are complete and posts the next, in its own time. What is
// complete by then is known only once time has got there, so such a stream waits for an alarm
// before it leaves a call.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replay/mpi/requests.h"
#include "replay/support/interrupt.h"

namespace foretrace {

class Rounds {
 public:
  Rounds(const Source& source, const MpiCosts& costs, const Fabric& fabric, Protocol& protocol,
         Actors& actors, Requests& requests, Chances& chances, Historian* historian)
      : source_(source),
        costs_(costs),
        protocol_(protocol),
        messages_(protocol.messages()),
        actors_(actors),
        requests_(requests),
        chances_(chances),
        historian_(historian),
        planner_(costs.rules, fabric.node_of_rank()) {}

  void start(Actor& actor, const Op& op) {
    if (is_estimated(op)) return postpone(actor, op);
    start_now(actor, op);
    actor.blocks = op.blocks;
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
      if (partner < actors_.streams.size()) prefetch(&actors_.streams[partner]);
      messages_.prefetch_mailbox(partner);
    }
    Envelope envelope = runner.envelope;
    envelope.to = actor.rank;
    for (const auto [from, nth] : round_.receives) {
      envelope.tag = round_.tag(nth);
      envelope.from = running.members[from];
      requests_.await(id, runner,
                      requests_.receive(envelope, &actor == &runner ? kNone : actor.stream, actor));
    }
    envelope.from = actor.rank;
    for (const collectives::Round::Send& step : round_.sends) {
      envelope.to = running.members[step.to];
      envelope.tag = round_.tag(step.nth);
      const Request sent =
          requests_.send(envelope, running.bytes(round_, step), SendMode::kStandard, actor);
      messages_[sent.message].is_combined = step.action == collectives::Action::kCombine;
      requests_.await(id, runner, sent);
    }
    runner.blocks = true;
  }

  // For one that has run on its own, and has no round left.
  void finish(Actor& runner, uint32_t id) {
    requests_.posted(runner, runner.promised, runner.clock);
    protocol_.fulfil(runner.promised, runner.clock, runner.partners_ready);
    actors_.remove_collective(id);
  }

  // For a stream that drives collectives: at the first time at which it has anything to do.
  [[gnu::noinline]] void set_alarm(Actor& stream) {
    if (!stream.blocks || postponed_.contains(stream.stream)) return;
    Driven& driven = driven_[stream.stream];
    driven.waits_from = std::min(driven.waits_from, stream.clock);
    const Time time = std::max(stream.clock, std::min(complete_at(stream), next_of(driven).first));
    if (time < stream.alarm) protocol_.set_alarm({stream.alarm = time, stream.stream});
  }

  [[gnu::noinline]] void ring(Protocol::Alarm alarm) {
    Actor& stream = actors_.streams[alarm.stream];
    if (alarm.time != stream.alarm) return;  // an earlier one took its place
    stream.alarm = kNever;
    if (const auto held = postponed_.extract(alarm.stream)) {
      --stream.missing;
      start_now(stream, held.mapped());
      stream.blocks = held.mapped().blocks;
      return actors_.ready.push_back(alarm.stream);
    }
    Driven& driven = driven_[alarm.stream];
    if (const auto [time, id] = next_of(driven); time <= alarm.time) {
      drive(stream, driven, id);
      return set_alarm(stream);
    }
    requests_.finish_waiting(stream, std::exchange(driven.waits_from, kNever));
    stream.drives = !driven.collectives.empty();
    actors_.ready.push_back(alarm.stream);
  }

  // Those that a stream has not waited for when it ends go on without it.
  [[gnu::noinline]] void let_go_of_driven(const Actor& stream) {
    for (const uint32_t id : std::exchange(driven_[stream.stream].collectives, {}))
      run_alone(id, stream);
  }

 private:
  // The collectives that one stream drives.
  struct Driven {
    std::vector<uint32_t> collectives;  // as they were started
    // Since when the stream has waited for what its call needs, if it does.
    Time waits_from = kNever;
  };

  // Whether ranks may differ in the size by which the algorithm is chosen. The first to come
  // decides.
  static bool is_estimated(const Op& op) {
    return (op.collective == Collective::kAllgatherv ||
            op.collective == Collective::kReduceScatter) &&
           !op.has_peers;
  }

  // Holds the operation until time has reached the stream's clock.
  [[gnu::noinline]] void postpone(Actor& stream, const Op& op) {
    postponed_[stream.stream] = op;
    stream.blocks = true;
    ++stream.missing;
    protocol_.set_alarm({stream.alarm = stream.clock, stream.stream});
  }

  void start_now(Actor& actor, const Op& op) {
    const bool is_own = op.completion == Completion::kInCall;
    const uint32_t id = is_own ? actor.stream : actors_.add_collective();
    Actor& runner = actors_[id];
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
    requests_.keep(actor, op, runner.promised);
  }

  void run_alone(uint32_t id, const Actor& starter) {
    Actor& runner = actors_[id];
    runner.drives = false;
    runner.serial = 0;
    runner.clock = starter.clock;
    runner.waiting = runner.partners_ready = runner.idle_from = runner.idle_to = {};
    if (historian_) runner.origin = historian_->moment_of(starter, starter.clock);
    if (runner.missing == 0) actors_.ready.push_back(id);
  }

  // Ends a round and posts the next. Unless the stream waits for this very collective, the time
  // until then counts towards what it does wait for.
  void drive(Actor& stream, Driven& driven, uint32_t id) {
    Actor& runner = actors_[id];
    const bool is_awaited = messages_[runner.promised.message].waiters[kSender] == stream.stream;
    requests_.work_off(stream, runner, is_awaited ? driven.waits_from : kNever);
    if (is_awaited) chances_.waited(stream, driven.waits_from);
    if (runner.collective.is_active()) {
      const uint32_t call = std::exchange(stream.call, runner.call);
      next_round(stream, runner, id);
      stream.call = call;
    } else {
      protocol_.fulfil(requests_.posted(stream, runner.promised, stream.clock), stream.clock, {});
      std::erase(driven.collectives, id);
      actors_.remove_collective(id);
    }
    if (is_awaited) driven.waits_from = stream.clock;
  }

  // When all that the actor awaits is complete; kNever while that is not known.
  [[nodiscard]] Time complete_at(const Actor& actor) const {
    if (actor.missing > 0) return kNever;
    Time last{};
    for (const Request request : actor.awaited)
      last = std::max(last, messages_[request.message].ends[request.side].done);
    return last;
  }

  // When the first round is complete, and whose it is.
  std::pair<Time, uint32_t> next_of(const Driven& driven) {
    std::pair first(kNever, kNone);
    for (const uint32_t id : driven.collectives) {
      if (const Time time = complete_at(actors_[id]); time < first.first) first = {time, id};
    }
    return first;
  }

  const Source& source_;
  const MpiCosts& costs_;
  Protocol& protocol_;
  Messages& messages_;
  Actors& actors_;
  Requests& requests_;
  Chances& chances_;
  Historian* historian_;  // may be null
  collectives::Planner planner_;
  // By stream.
  std::unordered_map<uint32_t, Driven> driven_;
  std::unordered_map<uint32_t, Op> postponed_;
  collectives::Round round_;  // scratch space
  InterruptPoll poll_;
};

}  // namespace foretrace
