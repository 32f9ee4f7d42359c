// Runs collectives as rounds of point-to-point messages.
//
// A blocking collective runs on its thread's clock. A non-blocking collective runs as a separate
// actor, unless the MPI library makes progress only inside its calls. In that case the thread that
// started the collective drives it: in any MPI call, the thread ends each round whose messages are
// complete and posts the next round, on its own clock. Which messages are complete is known only
// once simulated time has caught up, so a driving thread waits for an alarm event before it leaves
// a call.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replay/mpi/passes.h"
#include "replay/support/interrupt.h"

namespace foretrace {

class Rounds {
 public:
  Rounds(const OpReader& reader, const MpiCosts& costs, const LocalWork& local,
         const Fabric& fabric, Protocol& protocol, Engine& engine, Waits& waits, Passes& passes,
         NondeterministicCalls& nondeterministic, const Observers& observers)
      : reader_(reader),
        costs_(costs),
        local_(local),
        matching_(protocol.matching),
        engine_(engine),
        requests_(engine.requests),
        waits_(waits),
        passes_(passes),
        nondeterministic_(nondeterministic),
        observers_(observers),
        is_shard_(fabric.shard != nullptr),
        planner_(costs.rules, fabric.node_of_rank(),
                 [&fabric](Rank rank) { return !fabric.is_elsewhere(rank); }) {}

  void start(Actor& actor, const Op& op) {
    is_estimated(*op.as<CollectiveOp>()) ? postpone(actor, op) : start_now(actor, op);
  }

  // Posts the next round of `runner`'s collective, and charges the overheads to `actor`'s clock.
  void next_round(Actor& actor, Actor& runner) {
    collectives::Running& running = runner.collective;
    running.next(round_);
    poll_(round_.sends.size() + round_.receives.size() + round_.values.size());
    Buffers buffers = runner.collective_buffers;
    buffers.is_published = round_.publishes;
    actor.clock = checked(actor.clock + local_.before_round(actor.rank, running, round_, buffers));
    if (round_.sends.size() == 1) {
      const Rank partner = running.members[round_.sends[0].to];
      if (engine_.is_permanent(partner)) prefetch(&engine_[partner]);
      matching_.prefetch_mailbox(partner);
    }
    Envelope envelope = runner.envelope;
    envelope.to = actor.rank;
    const auto address_receive = [&](size_t nth) {
      const auto [from, number] = round_.receives[nth];
      envelope.tag = round_.tag(number);
      envelope.from = running.members[from];
    };
    for (size_t nth = 0; nth < round_.receives.size(); ++nth) {
      fetch_ahead(nth, round_.receives.size(), address_receive, envelope);
      address_receive(nth);
      engine_.await(runner,
                    waits_.receive(envelope, &actor == &runner ? kNone : actor.thread, actor));
    }
    envelope.from = actor.rank;
    const Time posted = actor.clock;
    // Data that is published in shared memory is written once, and waits for no reader.
    const SendMode mode = round_.publishes
                              ? std::max(runner.collective_mode, SendMode::kAlwaysEager)
                              : runner.collective_mode;
    const auto address_send = [&](size_t nth) {
      envelope.to = running.members[round_.sends[nth].to];
      envelope.tag = round_.tag(round_.sends[nth].nth);
    };
    for (size_t nth = 0; nth < round_.sends.size(); ++nth) {
      const collectives::Round::Send& step = round_.sends[nth];
      fetch_ahead(nth, round_.sends.size(), address_send, envelope);
      address_send(nth);
      if (round_.publishes) actor.clock = posted;
      const Role role{step.action == collectives::Action::kCombine, round_.is_sparse,
                      runner.is_light};
      engine_.await(runner,
                    waits_.send(envelope, running.bytes(round_, step), mode, buffers, actor, role));
    }
    runner.blocks = true;
  }

  // Ends a non-blocking collective that ran as a separate actor and has no round left.
  void finish(Actor& runner) {
    waits_.posted(runner, runner.promised, runner.clock);
    requests_.fulfil(runner.promised, runner.clock, runner.partners_ready);
    engine_.remove(runner);
  }

  // Schedules an alarm for a thread that drives collectives, at the earliest time at which the
  // thread has something to do.
  [[gnu::noinline]] void set_alarm(Actor& driver) {
    if (!driver.blocks || postponed_.contains(driver.thread)) return;
    Driven& driven = driven_[driver.thread];
    driven.waits_from = std::min(driven.waits_from, driver.clock);
    const Time time =
        std::max(driver.clock, std::min(engine_.complete_at(driver), next_of(driven).first));
    if (time < driver.alarm) wake_at(driver, time);
  }

  [[gnu::noinline]] void on_alarm(Actor& driver, Time now) {
    if (now != driver.alarm) return;  // an earlier alarm has replaced this one
    driver.alarm = kNever;
    if (const auto held = postponed_.extract(driver.id)) {
      --driver.missing;
      start_now(driver, held.mapped());
      driver.blocks = held.mapped().blocks;
      return engine_.make_ready(driver);
    }
    Driven& driven = driven_[driver.id];
    if (const auto [time, id] = next_of(driven); time <= now) {
      drive(driver, driven, id);
      return set_alarm(driver);
    }
    waits_.finish_waiting(driver, std::exchange(driven.waits_from, kNever));
    driver.drives = !driven.collectives.empty();
    engine_.make_ready(driver);
  }

  // Lets the non-blocking collectives that an ending thread has not waited for continue without it.
  [[gnu::noinline]] void let_go_of_driven(const Actor& driver) {
    for (const uint32_t id : std::exchange(driven_[driver.thread].collectives, {}))
      run_alone(id, driver);
  }

 private:
  // The collectives that one thread drives.
  struct Driven {
    std::vector<uint32_t> collectives;  // actor ids, in the order of their start
    // When the thread began to wait for its current call's requests, or kNever if it is not
    // waiting.
    Time waits_from = kNever;
  };

  // Returns whether the ranks may disagree on the size that selects the algorithm. The first rank
  // to enter the collective in simulated time then decides.
  static bool is_estimated(const CollectiveOp& op) {
    return (op.collective == Collective::kAllgatherv ||
            op.collective == Collective::kReduceScatter) &&
           !op.has_peers;
  }

  // `address(n)` makes `envelope` that of the round's nth message.
  void fetch_ahead(size_t nth, size_t count, const auto& address, const Envelope& envelope) {
    constexpr size_t kAhead = 6;
    if (nth + kAhead >= count) return;
    address(nth + kAhead);
    matching_.prefetch_message(envelope);
    if (nth + 2 * kAhead >= count) return;
    address(nth + 2 * kAhead);
    matching_.prefetch_place(envelope);
    matching_.prefetch_mailbox(envelope.to);
  }

  void wake_at(Actor& driver, Time time) {
    engine_.schedule({driver.alarm = time, kDriveEvent, 0, driver.id, driver.id});
  }

  // Delays the operation until simulated time has reached the thread's clock.
  [[gnu::noinline]] void postpone(Actor& driver, const Op& op) {
    if (is_shard_) fail("the job has an Allgatherv or Reduce_scatter whose sizes are estimated");
    postponed_[driver.thread] = op;
    driver.blocks = true;
    ++driver.missing;
    wake_at(driver, driver.clock);
  }

  void start_now(Actor& actor, const Op& op) {
    const bool is_blocking = op.completion == Completion::kInCall;
    const CollectiveOp& call = *op.as<CollectiveOp>();
    Actor& runner = is_blocking ? actor : engine_.add_temporary();
    planner_.start(call, is_blocking, reader_.members(call.communicator),
                   reader_.first_side(call.communicator), runner.collective);
    const collectives::Running& running = runner.collective;
    Buffers& buffers = runner.collective_buffers = local_.buffers_of(actor.rank, call, running);
    if (is_blocking && running.is_active()) {
      const auto [stretch, basis] =
          corrected(costs_.corrections, call.collective, running.nodes(), running.size());
      buffers.stretch = stretch;
      actor.basis = basis;
    }
    actor.clock =
        checked(actor.clock + buffers.stretched(local_.setting_up(actor.rank, call, buffers)));
    runner.collective_mode = call.mode;
    runner.is_light = false;
    runner.envelope = {.communicator = call.communicator,
                       .sequence = call.sequence,
                       .collective = static_cast<uint32_t>(call.collective) + 1};
    if (is_blocking) return passes_.join(actor, op);
    runner.rank = actor.rank;
    runner.call = actor.call;
    runner.promised = requests_.make_promise();
    runner.blocks = false;
    // Threads are replayed independently, so a collective that another thread completes cannot rely
    // on any one thread to drive it.
    if (costs_.depends_on_calls() && op.completion == Completion::kInThread) {
      actor.drives = runner.drives = true;
      runner.driver = actor.thread;
      Driven& driven = driven_[actor.thread];
      driven.collectives.push_back(runner.id);
      drive(actor, driven, runner.id);
    } else {
      run_alone(runner.id, actor);
    }
    waits_.keep(actor, op, runner.promised);
  }

  void run_alone(uint32_t id, const Actor& starter) {
    Actor& runner = engine_[id];
    runner.drives = false;
    runner.serial = 0;
    runner.clock = starter.clock;
    runner.waiting = runner.partners_ready = runner.idle_from = runner.idle_to = {};
    observers_.tell<&Observer::runs_alone>(runner, starter);
    if (runner.missing == 0) engine_.make_ready(runner);
  }

  // Ends the current round of collective `id` and posts its next round. Unless the thread waits for
  // this very collective, its idle time until then is attributed to the request that it does wait
  // for.
  void drive(Actor& driver, Driven& driven, uint32_t id) {
    Actor& runner = engine_[id];
    const bool is_awaited = requests_.waiter(runner.promised) == driver.thread;
    waits_.work_off(driver, runner, is_awaited ? driven.waits_from : kNever);
    if (is_awaited) nondeterministic_.waited(driver, driven.waits_from);
    if (runner.collective.is_active()) {
      const uint32_t call = std::exchange(driver.call, runner.call);
      next_round(driver, runner);
      driver.call = call;
    } else {
      requests_.fulfil(waits_.posted(driver, runner.promised, driver.clock), driver.clock);
      std::erase(driven.collectives, id);
      engine_.remove(runner);
    }
    if (is_awaited) driven.waits_from = driver.clock;
  }

  // Returns the earliest time at which a driven collective completes its round, and the actor id of
  // that collective.
  std::pair<Time, uint32_t> next_of(const Driven& driven) {
    std::pair first(kNever, kNone);
    for (const uint32_t id : driven.collectives) {
      if (const Time time = engine_.complete_at(engine_[id]); time < first.first)
        first = {time, id};
    }
    return first;
  }

  const OpReader& reader_;
  const MpiCosts& costs_;
  const LocalWork& local_;
  Matching& matching_;
  Engine& engine_;
  Requests& requests_;
  Waits& waits_;
  Passes& passes_;
  NondeterministicCalls& nondeterministic_;
  const Observers& observers_;
  bool is_shard_;
  collectives::Planner planner_;
  // Both maps are keyed by thread.
  std::unordered_map<uint32_t, Driven> driven_;
  std::unordered_map<uint32_t, Op> postponed_;
  collectives::Round round_;  // scratch space
  InterruptPoll poll_;
};

}  // namespace foretrace
