// Writes a replay's history as it goes.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "replay/history/history.h"
#include "replay/mpi/actor.h"

namespace foretrace {

class Historian {
 public:
  Historian(History& history, const Source& source) : history_(history) {
    for (const Stream& stream : source.streams()) history_.push_back({stream});
  }

  void enters(const Actor& actor) {
    history_[actor.stream].visits.push_back({actor.clock, actor.clock, actor.call});
  }
  void leaves(const Actor& actor) {
    std::vector<Visit>& visits = history_[actor.stream].visits;
    if (!visits.empty()) visits.back().left = actor.clock;
  }

  // A non-blocking collective has no visits, so what released it last stands for it.
  [[nodiscard]] Moment moment_of(const Actor& actor, Time time) const {
    if (actor.stream == kNone) return actor.origin;
    return {actor.stream, static_cast<uint32_t>(history_[actor.stream].visits.size() - 1), time};
  }

  void posts(const Actor& actor, Request request, Time time) {
    Trail& trail = trail_of(request.message);
    trail.posted.at(request.side) = moment_of(actor, time);
    if (request.side == kSender) trail.noticed = {};
  }
  // The message lay there until the stream next entered a call. That holds up its sender, and
  // perhaps its receiver.
  void notices(uint32_t message, uint32_t stream, Time time, bool holds_receiver) {
    Trail& trail = trail_of(message);
    trail.noticed[kSender] = moment_at(stream, time);
    if (holds_receiver) trail.noticed[kReceiver] = trail.noticed[kSender];
  }

  // `announced` tells when a rendezvous request reached the receiver.
  template <class Announced>
  void released(Actor& actor, Request request, const Message& message, Time at,
                const Announced& announced) {
    const Trail& trail = trail_of(request.message);
    const Moment& noticed = trail.noticed.at(request.side);
    Moment cause = trail.posted[kSender];
    if (message.leg == Message::Leg::kProbe) {
      cause = partner_of(request, message);
    } else if (noticed.stream != kNone && noticed.time <= at) {
      cause = noticed;
    } else if (message.rendezvous && message.transport != nullptr &&
               message.ends[kReceiver].posted > announced()) {
      cause = trail.posted[kReceiver];
    }
    if (cause.stream == kNone || cause.time > at) return;
    if (actor.stream == kNone) {
      actor.origin = cause;
    } else {
      history_[actor.stream].releases.push_back({at, moment_of(actor, at).visit, cause});
    }
  }

  void waits(const Actor& actor, Request request, const Message& message, Time from, Time until) {
    if (actor.stream == kNone) return;
    const Moment partner = partner_of(request, message);
    history_[actor.stream].waits.push_back({from, until, moment_of(actor, until).visit,
                                            kind_of(request, message), partner.stream,
                                            partner.visit});
  }

 private:
  struct Trail {
    std::array<Moment, 2> posted;
    std::array<Moment, 2> noticed;
  };

  Trail& trail_of(uint32_t message) {
    if (message >= trails_.size()) trails_.resize(message + 1);
    return trails_[message];
  }

  // The first visit that had not ended by then.
  [[nodiscard]] Moment moment_at(uint32_t stream, Time time) const {
    if (stream == kNone) return {};
    const std::vector<Visit>& visits = history_[stream].visits;
    const auto found = std::ranges::lower_bound(visits, time, {}, &Visit::left);
    const auto nth = std::min<size_t>(found - visits.begin(), visits.size() - 1);
    return visits.empty() ? Moment{} : Moment{stream, static_cast<uint32_t>(nth), time};
  }

  static WaitKind kind_of(Request request, const Message& message) {
    const uint32_t purpose = message.envelope.collective;
    if (purpose == Envelope::kOneSided) return WaitKind::kOneSided;
    if (message.leg == Message::Leg::kProbe) return WaitKind::kLateSender;
    if (message.leg == Message::Leg::kThreadEnd) return WaitKind::kThread;
    if (purpose != 0 || message.transport == nullptr) return WaitKind::kCollective;
    return request.side == kSender ? WaitKind::kLateReceiver : WaitKind::kLateSender;
  }

  Moment partner_of(Request request, const Message& message) {
    if (message.leg == Message::Leg::kProbe) {
      return moment_at(message.sending_stream, message.ends[kReceiver].posted);
    }
    const Trail& trail = trail_of(request.message);
    if (message.transport == nullptr) {
      return message.envelope.collective == Envelope::kOneSided ? Moment{} : trail.posted[kSender];
    }
    if (message.leg != Message::Leg::kTwoSided) return trail.noticed[kSender];
    if (request.side == kReceiver) return trail.posted[kSender];
    if (message.rendezvous) return trail.posted[kReceiver];
    return trail.noticed[kSender];
  }

  History& history_;
  // By message.
  std::vector<Trail> trails_;
};

}  // namespace foretrace
