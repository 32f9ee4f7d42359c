// Makes the decisions of a Dealer: a master takes the message that has reached it first.
//
// That is known only once time has reached the later of the master's clock and that arrival. Until
// then the master is held, and so is a worker that has asked for a task. Being held takes no time
// of its own: the receive that follows is posted when it would have been, and does the waiting.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <queue>
#include <unordered_map>
#include <vector>

#include "replay/mpi/choices/dealer.h"
#include "replay/mpi/protocol.h"

namespace foretrace {

class Arrivals {
 public:
  // Waiters and alarms from this id on are not the engine's, but ours.
  static constexpr uint32_t kFirstId = 1U << 31;

  // `dealer` is null for a job without choices.
  Arrivals(choices::Dealer* dealer, Protocol& protocol) : dealer_(dealer), protocol_(protocol) {}

  // For a stream that has no next operation: what it has to wait for, or nothing if it has ended.
  [[gnu::noinline]] std::optional<Request> hold(const Actor& actor) {
    using Need = choices::Dealer::Need;
    const Need need = dealer_ != nullptr ? dealer_->need(actor.stream) : Need::kNothing;
    if (need == Need::kNothing) return std::nullopt;
    const Request promised = protocol_.promise();
    held_[actor.stream] = {promised, actor.clock};
    if (need == Need::kTask) return promised;
    for (const choices::Dealer::Offer& offer : dealer_->take_offers(actor.stream))
      watch(actor, offer);
    set_alarm(actor.stream);
    return promised;
  }

  [[nodiscard]] bool holds(uint32_t stream) const { return held_.contains(stream); }

  [[gnu::noinline]] void arrived(uint32_t id) {
    const Watch watch = watches_[id - kFirstId];
    watches_.give_back(id - kFirstId);
    Messages& messages = protocol_.messages();
    inboxes_[watch.master].emplace(messages[watch.request.message].ends[watch.request.side].done,
                                   watch.from);
    if (watch.request.side == kSender) messages.release(watch.request.message);
    set_alarm(watch.master);
  }

  [[gnu::noinline]] void ring(Protocol::Alarm alarm) {
    const uint32_t master = alarm.stream - kFirstId;
    if (decided_at(master) > alarm.time) return;
    Inbox& inbox = inboxes_[master];
    const uint32_t worker = dealer_->choose(master, inbox.top().second);
    inbox.pop();
    release(master);
    if (worker != kNone) release(worker);
  }

 private:
  struct Held {
    Request promised;
    Time clock;
  };
  // The request is a probe's own, or that of a receive which the master has posted.
  struct Watch {
    uint32_t master;
    Rank from;
    Request request;
  };
  using Arrival = std::pair<Time, Rank>;
  using Inbox = std::priority_queue<Arrival, std::vector<Arrival>, std::greater<>>;

  void watch(const Actor& master, const choices::Dealer::Offer& offer) {
    const Request request = offer.slot != kNone
                                ? master.slots[offer.slot]
                                : protocol_.probe({offer.from, master.rank, offer.communicator,
                                                   offer.tag, offer.sequence});
    const uint32_t place = watches_.take();
    watches_[place] = {master.stream, offer.from, request};
    Message& message = protocol_.messages()[request.message];
    if (message.ends[request.side].done != kNever) return arrived(kFirstId + place);
    message.waiters[request.side] = kFirstId + place;
  }

  Time decided_at(uint32_t master) {
    const Inbox& inbox = inboxes_[master];
    const bool chooses =
        held_.contains(master) && dealer_->need(master) == choices::Dealer::Need::kMessage;
    return chooses && !inbox.empty() ? std::max(held_[master].clock, inbox.top().first) : kNever;
  }

  void set_alarm(uint32_t master) {
    if (const Time time = decided_at(master); time != kNever)
      protocol_.set_alarm({time, kFirstId + master});
  }

  void release(uint32_t stream) {
    const Held held = held_.extract(stream).mapped();
    protocol_.fulfil(held.promised, held.clock, {});
  }

  choices::Dealer* dealer_;
  Protocol& protocol_;
  Pool<Watch> watches_;
  // By stream.
  std::unordered_map<uint32_t, Held> held_;
  std::unordered_map<uint32_t, Inbox> inboxes_;
};

}  // namespace foretrace
