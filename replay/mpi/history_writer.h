// Records the History of a replay while the replay runs.
#pragma once

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "replay/history/history.h"
#include "replay/mpi/observer.h"
#include "replay/network/fabric.h"

namespace foretrace {

class HistoryWriter final : public Observer {
 public:
  HistoryWriter(History& history, const OpReader& reader, Requests& requests, Fabric& fabric)
      : history_(history), requests_(requests), fabric_(fabric) {
    for (const Thread& thread : reader.threads()) history_.push_back({thread});
  }

  void enters_call(const Actor& actor) override {
    history_[actor.thread].visits.push_back({actor.clock, actor.clock, actor.call});
  }
  void leaves_call(const Actor& actor) override {
    history_[actor.thread].visits.back().left = actor.clock;
  }
  void runs_alone(const Actor& collective, const Actor& starter) override {
    origins_[collective.id] = moment_of(starter, starter.clock);
  }

  void posts(const Actor& actor, Request request, Time time) override {
    Trail& trail = trail_of(request.entry);
    trail.posted.at(request.side) = moment_of(actor, time);
    if (request.side == kSender) trail.noticed = {};
  }
  // A late notice always delays the sender. It delays the receiver too, unless the data has already
  // arrived.
  void notices(const engine::Event& event, uint32_t thread, Time time) override {
    Trail& trail = trail_of(event.subject);
    trail.noticed[kSender] = moment_at(thread, time);
    if (event.kind != kDataEvent) trail.noticed[kReceiver] = trail.noticed[kSender];
  }

  void resumes(const Actor& actor, Request request, Time at) override {
    const Trail& trail = trail_of(request.entry);
    const Moment& noticed = trail.noticed.at(request.side);
    Moment cause = trail.posted[kSender];
    if (requests_.is_probe(request)) {
      cause = partner_of(request);
    } else if (noticed.thread != kNone && noticed.time <= at) {
      cause = noticed;
    } else if (requests_.promise(request) == nullptr &&
               had_late_receiver(requests_.message(request.entry))) {
      cause = trail.posted[kReceiver];
    }
    if (cause.thread == kNone || cause.time > at) return;
    if (actor.thread == kNone) {
      origins_[actor.id] = cause;
    } else {
      history_[actor.thread].releases.push_back({at, moment_of(actor, at).visit, cause});
    }
  }

  void waits(const Actor& actor, Request request, Time from, Time until) override {
    if (actor.thread == kNone) return;
    const Moment partner = partner_of(request);
    history_[actor.thread].waits.push_back({from, until, moment_of(actor, until).visit,
                                            kind_of(request), partner.thread, partner.visit});
  }

  void completes(const Actor& actor) override {
    if (actor.thread == kNone) return;
    for (const Request request : actor.awaited) {
      if (request.side != kReceiver || requests_.message(request.entry).envelope.collective != 0)
        continue;
      if (const Moment sent = trail_of(request.entry).posted[kSender]; sent.thread != kNone)
        history_[actor.thread].receipts.push_back(
            {moment_of(actor, actor.clock).visit, sent.thread, sent.visit});
    }
  }

 private:
  // When each side of a request was posted, and when a thread's late entry into MPI let that side
  // proceed.
  struct Trail {
    std::array<Moment, 2> posted;
    std::array<Moment, 2> noticed;
  };

  Trail& trail_of(uint32_t entry) {
    if (entry >= trails_.size()) trails_.resize(entry + 1);
    return trails_[entry];
  }

  // Returns `time` as a Moment in the thread's first visit that had not ended by then.
  [[nodiscard]] Moment moment_at(uint32_t thread, Time time) const {
    if (thread == kNone) return {};
    const std::vector<Visit>& visits = history_[thread].visits;
    const auto found = std::ranges::lower_bound(visits, time, {}, &Visit::left);
    const auto nth = std::min<size_t>(found - visits.begin(), visits.size() - 1);
    return visits.empty() ? Moment{} : Moment{thread, static_cast<uint32_t>(nth), time};
  }

  // Returns `time` as a Moment in the actor's current visit. A non-blocking collective has no
  // visits, so it is represented by the Moment that last unblocked it.
  Moment moment_of(const Actor& actor, Time time) {
    if (actor.thread == kNone) return origins_[actor.id];
    return {actor.thread, static_cast<uint32_t>(history_[actor.thread].visits.size() - 1), time};
  }

  // Returns whether the RTS of a rendezvous arrived before the receive was posted.
  bool had_late_receiver(const Message& message) {
    return message.rendezvous &&
           message.posted[kReceiver] >
               message.handed_over + fabric_.latency(message.envelope.from, message.envelope.to);
  }

  WaitKind kind_of(Request request) {
    using enum WaitKind;
    if (const Promise* promise = requests_.promise(request))
      return std::array{kCollective, kLateSender, kOneSided, kThread}.at(
          static_cast<size_t>(promise->kind));
    if (const uint32_t purpose = requests_.message(request.entry).envelope.collective; purpose != 0)
      return purpose == Envelope::kOneSided ? kOneSided : kCollective;
    return request.side == kSender ? kLateReceiver : kLateSender;
  }

  Moment partner_of(Request request) {
    const Trail& trail = trail_of(request.entry);
    if (const Promise* promise = requests_.promise(request)) {
      if (promise->kind == Promise::Kind::kProbe)
        return moment_at(promise->sending_thread, promise->partners_ready);
      return promise->kind == Promise::Kind::kLock ? Moment{} : trail.posted[kSender];
    }
    const Message& message = requests_.message(request.entry);
    if (message.leg != Message::Leg::kTwoSided) return trail.noticed[kSender];
    if (request.side == kReceiver) return trail.posted[kSender];
    if (message.rendezvous) return trail.posted[kReceiver];
    return trail.noticed[kSender];
  }

  History& history_;
  Requests& requests_;
  Fabric& fabric_;
  std::vector<Trail> trails_;                     // indexed by request entry
  std::unordered_map<uint32_t, Moment> origins_;  // keyed by actor id
};

}  // namespace foretrace
