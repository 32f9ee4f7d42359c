// Handles calls whose result depends on timing. A test or probe that succeeded in the recorded run
// also succeeds in a replay, by waiting if necessary. On another machine the real program might
// have found nothing and done other work meanwhile. This file detects where that matters, and warns
// of it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <unordered_set>
#include <utility>

#include "replay/history/outcome.h"
#include "replay/mpi/actor.h"

namespace foretrace {

// The envelopes of the sends that have stalled a replay, and that the replay no longer waits for.
using GivenUp = std::unordered_set<Envelope, Envelope::Hash>;

struct Doubts {
  uint64_t sends_given_up = 0;
  Time most_in_doubt{};  // of any thread

  void operator+=(const Doubts& other) {
    sends_given_up += other.sends_given_up;
    most_in_doubt = std::max(most_in_doubt, other.most_in_doubt);
  }

  void warn(Outcome& outcome) const {
    if (sends_given_up > 0) {
      outcome.warnings.push_back(
          {"sends-given-up",
           concat(sends_given_up, sends_given_up == 1 ? " send" : " sends",
                  " that a Test or a Waitany found complete in the recorded run cannot complete "
                  "that early on this machine, whose mpi.eager_limit is lower. The replay does not "
                  "wait for such sends, so the prediction is rough.")});
    }
    if (most_in_doubt <= outcome.length / 20) return;
    outcome.warnings.push_back(
        {"waiting-in-tests",
         concat("A rank spends ",
                std::lround(100 * to_seconds(most_in_doubt) / to_seconds(outcome.length)),
                " % of the predicted time in Tests, waiting for messages that those Tests found in "
                "the recorded run. If the real program would do other work or serve other messages "
                "meanwhile, the predicted time is too long.")});
  }
};

class NondeterministicCalls {
 public:
  NondeterministicCalls(GivenUp& given_up, Requests& requests)
      : given_up_(given_up), requests_(requests) {}

  // Notes that the actor has waited from `began` until its current clock.
  void waited(Actor& actor, Time began) {
    if (actor.nondeterminism == Nondeterminism::kNone) return;
    if (actor.nondeterminism == Nondeterminism::kLoneTest) {
      add(actor, actor.clock - began);
    } else if (actor.clock > began) {
      actor.nondeterministic_wait = {began, actor.clock};
    }
  }

  // Notes that a poll finds a message that arrived at `arrived`. The real program might have served
  // that message during the actor's previous timing-dependent wait.
  void probed(Actor& actor, Time arrived) {
    if (actor.nondeterminism == Nondeterminism::kNone) return;
    const auto [from, to] = std::exchange(actor.nondeterministic_wait, {});
    add(actor, std::max(to - std::max(from, arrived), Time{}));
  }

  // Stops waiting for the incomplete sends of a stalled Test or Waitany, and returns whether the
  // thread can now proceed. Such a send may have completed in the recorded run only because it was
  // eager there.
  bool give_up_on_sends(Actor& actor) {
    if (actor.nondeterminism == Nondeterminism::kNone) return false;
    const auto given_up = std::ranges::remove_if(actor.awaited, [&](Request request) {
      if (request.side != kSender || requests_.is_probe(request) || requests_.is_complete(request))
        return false;
      if (const Envelope* envelope = application_envelope(request)) given_up_.insert(*envelope);
      requests_.waiter(request) = kNone;
      requests_.release(request.entry);
      --actor.missing;
      return true;
    });
    actor.awaited.resize(actor.awaited.size() - given_up.size());
    doubts.sends_given_up += given_up.size();
    return !given_up.empty() && actor.missing == 0;
  }

  // Returns true, and releases the request, if an earlier replay stalled on this send. The actor
  // then proceeds without waiting for the send.
  bool gives_up(const Actor& actor, Request request) {
    if (actor.nondeterminism == Nondeterminism::kNone || given_up_.empty() ||
        request.side != kSender)
      return false;
    const Envelope* envelope = application_envelope(request);
    if (envelope == nullptr || !given_up_.contains(*envelope)) return false;
    requests_.release(request.entry);
    ++doubts.sends_given_up;
    return true;
  }

  Doubts doubts;

 private:
  // Returns the envelope if the request belongs to one of the application's point-to-point
  // messages, and null otherwise.
  const Envelope* application_envelope(Request request) {
    const auto* message = std::get_if<Message>(&requests_.cause(request.entry));
    return message != nullptr && message->envelope.collective == 0 ? &message->envelope : nullptr;
  }

  void add(Actor& actor, Time doubtful) {
    doubts.most_in_doubt = std::max(doubts.most_in_doubt, actor.in_doubt += doubtful);
  }

  GivenUp& given_up_;
  Requests& requests_;
};

}  // namespace foretrace
