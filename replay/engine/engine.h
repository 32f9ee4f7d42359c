// The discrete-event engine. It runs each actor on the actor's own clock until the actor waits for
// a request, and wakes the actor when that request completes.
//
// An actor runs ahead of the others for as long as it can. Simulated time advances only when all
// actors are blocked or set aside, and then only to the next event. So a model whose requests all
// complete at once needs no event queue. No result may depend on which ready actor runs first:
// anything that depends on the order of two actors must be an event.
//
// The model that is passed to run() must have these methods:
//   resume(id)      runs an actor until it blocks, is set aside or ends
//   notice(watch)   handles a completed request whose waiter is a watch, not an actor
//   advance(limit)  runs the model's resources up to `limit`; true if a request may have completed
//   happen(event)   handles an event that the model has scheduled
//   break_stall()   is called when nothing else can proceed; true if it made an actor ready
#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <span>

#include "replay/engine/requests.h"
#include "replay/support/hashing.h"

namespace foretrace::engine {

// The base class of a model's actors. An actor has its own clock and can wait for requests.
struct Actor {
  Time clock{};
  uint32_t id = kNone;
  uint32_t missing = 0;  // how many of the awaited requests are not complete
  SmallVector<Request, 4> awaited;
};

// Events are ordered by time. Ties are broken by the other fields, in the order of declaration.
struct Event {
  Time time;
  uint8_t kind;
  uint32_t origin;
  uint64_t order;
  uint32_t subject;

  auto operator<=>(const Event&) const = default;
};

// Waiter ids from this number on denote watches. When a watched request completes, the engine calls
// the model's notice() and wakes no actor.
inline constexpr uint32_t kFirstWatch = 1U << 31;

// `ModelActor` derives from Actor, and `ModelRequests` from Requests.
template <class ModelActor, class ModelRequests>
class Engine {
 public:
  // Creates `permanent` actors, which take the first ids and are all ready to run. For the tests, a
  // non-zero `shuffle` seeds a random order of the ready actors.
  Engine(uint32_t permanent, uint64_t shuffle) : permanent_(permanent), shuffle_(shuffle) {
    for (uint32_t id = permanent; id-- > 0;) ready_.push_back(permanent_[id].id = id);
  }

  [[nodiscard]] bool is_permanent(uint32_t id) const { return id < permanent_.size(); }
  std::span<ModelActor> permanent() { return permanent_; }
  ModelActor& operator[](uint32_t id) {
    return is_permanent(id) ? permanent_[id] : temporary_[id - permanent_.size()];
  }
  // Adds a temporary actor, which may still hold the state of a removed one. References to other
  // temporary actors become invalid.
  ModelActor& add_temporary() {
    const uint32_t id = permanent_.size() + temporary_.take();
    (*this)[id].id = id;
    return (*this)[id];
  }
  void remove(const Actor& temporary) { temporary_.give_back(temporary.id - permanent_.size()); }

  // Makes the actor wait for the request. The actor becomes ready when the last of its awaited
  // requests completes.
  [[gnu::always_inline]] void await(Actor& actor, Request request) {
    actor.awaited.push_back(request);
    if (requests.is_complete(request)) return;
    FORETRACE_ASSERT(requests.waiter(request) == kNone);
    requests.waiter(request) = actor.id;
    ++actor.missing;
  }
  // Returns the time at which the actor's last awaited request completes, or kNever if that time is
  // not yet known.
  [[nodiscard]] Time complete_at(const Actor& actor) const {
    Time last = actor.missing > 0 ? kNever : Time{};
    for (const Request request : actor.awaited) last = std::max(last, requests.done(request));
    return last;
  }

  void make_ready(const Actor& actor) { ready_.push_back(actor.id); }
  // Returns the actor that is likely to run next, or kNone.
  [[nodiscard]] uint32_t upcoming() const { return ready_.empty() ? kNone : ready_.end()[-1]; }
  // Suspends the actor until simulated time has reached the actor's clock.
  void set_aside(const Actor& actor) { ahead_.emplace(actor.clock, actor.id); }
  void schedule(const Event& event) { events_.push(event); }

  // Runs the simulation until no actor can proceed, whether or not all actors have ended.
  void run(auto& model) {
    for (run_until(model, kNever); model.break_stall();) run_until(model, kNever);
  }

  // Runs all that happens before `horizon`. Actors may get further.
  void run_until(auto& model, Time horizon) {
    do {
      // The actor that was woken last goes first, because its data is still in the cache.
      for (wake(model); !ready_.empty(); wake(model)) {
        if (shuffle_ != 0) [[unlikely]] {
          shuffle_ = mix(shuffle_, 0);
          std::swap(ready_.back(), ready_[shuffle_ % ready_.size()]);
        }
        const uint32_t id = ready_.back();
        ready_.pop_back();
        model.resume(id);
      }
    } while (advance(model, horizon));
  }
  // Returns the time of the next event, or of the next actor that was set aside.
  [[nodiscard]] Time next() const {
    return std::min(ahead_.empty() ? kNever : ahead_.top().first,
                    events_.empty() ? kNever : events_.top().time);
  }

  ModelRequests requests;

 private:
  template <class Item>
  using EarliestFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

  [[gnu::always_inline]] void wake(auto& model) {
    for (const uint32_t id : requests.woken) {
      if (id >= kFirstWatch) [[unlikely]] {
        model.notice(id - kFirstWatch);
        continue;
      }
      FORETRACE_ASSERT((*this)[id].missing > 0);
      if (--(*this)[id].missing == 0) ready_.push_back(id);
    }
    requests.woken.clear();
  }

  // Advances simulated time, and returns false if nothing is left to happen before `horizon`. At
  // equal times, actors that were set aside go first, then the model's resources, then events.
  bool advance(auto& model, Time horizon) {
    const Time actor_at = std::min(ahead_.empty() ? kNever : ahead_.top().first, horizon);
    const Time event_at = events_.empty() ? kNever : events_.top().time;
    if (model.advance(std::min(event_at, actor_at - Time{1}))) return true;
    if (event_at < actor_at) {
      const Event event = events_.top();
      events_.pop();
      model.happen(event);
      return true;
    }
    if (actor_at == horizon) return false;
    ready_.push_back(ahead_.top().second);
    ahead_.pop();
    return true;
  }

  LargeVector<ModelActor> permanent_;
  Pool<ModelActor> temporary_;
  SmallVector<uint32_t, 1> ready_;
  EarliestFirst<std::pair<Time, uint32_t>> ahead_;
  EarliestFirst<Event> events_;
  uint64_t shuffle_;
};

}  // namespace foretrace::engine
