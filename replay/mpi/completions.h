// Charges a rank for the CPU work that completes its awaited requests, such as receive overheads.
// The rank does one piece of work at a time, in the order in which the pieces came up.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "replay/mpi/actor.h"
#include "replay/mpi/cells.h"
#include "replay/mpi/local_work.h"

namespace foretrace {

class Completions {
 public:
  struct Held {
    Request request;
    Time until;
  };

  struct Step {
    Request request;
    Time comes_up;
    Time earliest;
    Time work{};
    Time copying{};  // work that is part of the transfer, and so may precede `earliest`
  };

  Completions(const MpiCosts& costs, const LocalWork& local, const Cells& cells)
      : costs_(costs), local_(local), cells_(cells) {}

  [[nodiscard]] bool may_unpack() const { return !fragments_.empty(); }
  // Notes a receive's MessageOp::fragment.
  [[gnu::noinline]] void will_unpack(Request request, uint32_t fragment) {
    if (request.entry >= fragments_.size()) fragments_.resize(request.entry + 1);
    fragments_[request.entry] = fragment;
  }

  // Adds a request that completed at `done`. Returns the time at which the partner was ready, or 0
  // if the request did not depend on a partner.
  Time add(Request request, const Cause& cause, Time done, Actor& actor) {
    if (const auto* message = std::get_if<Message>(&cause))
      return request.side == kSender ? add_send(request, *message, done)
                                     : add_receive(request, *message, done, actor);
    add_step(request, done);
    return std::get_if<Promise>(&cause)->partners_ready;
  }

  // Builds the step in place, because copying a struct that was just written field by field stalls
  // the processor.
  [[gnu::always_inline]] Step& add_step(Request request, Time at) {
    steps_.push_back({});
    Step& step = steps_.back();
    step.request = request;
    step.comes_up = step.earliest = at;
    return step;
  }

  // Adds the work on a received message. With `is_early`, see do_early().
  [[gnu::always_inline]] void add_work(Request request, Time done, Time copying, Time work,
                                       bool is_early, Actor& actor) {
    Step& step = add_step(request, done);
    if (is_early) {
      if (copying > Time{}) copying -= do_early(actor, copying, done - copying);
      work -= do_early(actor, work, done);
    }
    step.copying = copying;
    step.work = work;
  }

  // Advances the actor's clock through all added work. Returns the last request for which the actor
  // sat idle, if any.
  [[gnu::always_inline]] std::optional<Held> work_off(Actor& actor) {
    std::optional<Held> held;
    if (steps_.size() > 2) {
      sort_steps();
    } else if (steps_.size() == 2 && steps_[1].comes_up < steps_[0].comes_up) {
      std::swap(steps_[0], steps_[1]);
    }
    for (const Step& step : steps_) {
      actor.clock += step.copying;
      if (step.comes_up > actor.clock) {
        actor.idle_from = actor.clock;
        actor.idle_to = step.comes_up;
      }
      if (step.earliest > actor.clock) held = {step.request, step.earliest};
      actor.clock = checked(std::max(actor.clock, step.earliest) + step.work);
    }
    steps_.clear();
    return held;
  }

  // Returns the part of a receive's `work` that fits into the actor's last idle interval. An MPI
  // library that progresses inside its calls processes a message while it waits for something else.
  static Time do_early(auto& actor, Time work, Time from) {
    from = std::max(from, actor.idle_from);
    const Time done = std::clamp(actor.idle_to - from, Time{}, work);
    if (done > Time{}) actor.idle_from = from + done;
    return done;
  }

 private:
  [[gnu::noinline]] void sort_steps() { std::ranges::sort(steps_, {}, &Step::comes_up); }

  Time add_send(Request request, const Message& message, Time done) {
    add_step(request, done);
    if (!message.rendezvous)
      return message.acknowledged || message.leg == Message::Leg::kBack ? noticed(message) : Time{};
    if (const Time answered = message.answered; answered != kNever && !message.is_buffered) {
      // Unless the transport needs the sender to be in a call, the overhead only delays completion
      // and does not occupy the sender's CPU.
      const Transport& way = costs_.transports[message.transport];
      Step& step = add_step(request, answered);
      (way.progress == Needs::kBoth ? step.work : step.earliest) +=
          message.buffers.stretched(way.overhead(message.bytes));
    }
    return message.posted[kReceiver];
  }

  Time add_receive(Request request, const Message& message, Time done, Actor& actor) {
    // Another thread may wait for a receive before it is posted.
    done = std::max(done, message.posted[kReceiver]);
    if (message.leg != Message::Leg::kTwoSided) {
      add_step(request, done);
      return noticed(message);
    }
    const Transport& way = costs_.transports[message.transport];
    Time work =
        local_.receiving(message) + way.cold(std::exchange(actor.since_receive, {}).count());
    if (request.entry < fragments_.size() && fragments_[request.entry] > 0 &&
        message.transport != kNoCost)
      work += local_.packing(message.envelope.to, message.bytes, fragments_[request.entry]);
    add_work(request, done, cells_.emptying(message, way), message.buffers.stretched(work),
             way.progress != Needs::kNobody, actor);
    return message.posted[kSender];
  }

  static Time noticed(const Message& message) {
    return message.answered != kNever ? message.answered : Time{};
  }

  const MpiCosts& costs_;
  const LocalWork& local_;
  const Cells& cells_;
  std::vector<uint32_t> fragments_;  // by request entry; empty until a receive needs it
  SmallVector<Step, 16> steps_;
};

}  // namespace foretrace
