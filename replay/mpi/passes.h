// Runs a collective that repeats as one pass over the clocks of all its ranks, without messages.
//
// No rank leaves an Allreduce, Allgather, Alltoall or barrier before all have entered it, so the
// ranks can wait for the last one. Where each message's costs depend neither on other traffic nor
// on the time, they are worked out once, as a list of turns. A turn is one rank's round:
//
//   posted = clock + lead         clock = posted + overhead         arrives = posted + travel
//   clock = max(clock + copying, arrives of the source's turn) + work
//
// This gives the same times as rounds.h, which runs all other collectives: those with a rendezvous,
// an acknowledgement, or a round in which a rank sends or receives several messages.
//
// With contention, this holds only for a light collective: one of all ranks, whose messages of a
// round would delay each other by under 1/256 of their time. They then meet no other traffic, also
// where they run as messages.
#pragma once

#include <map>
#include <ranges>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "replay/mpi/chronicle.h"
#include "replay/mpi/pass_messages.h"
#include "replay/mpi/waits.h"

namespace foretrace {

class Passes {
 public:
  Passes(const MpiCosts& costs, const LocalWork& local, Fabric& fabric, const Network& network,
         Protocol& protocol, Engine& engine, Chronicle chronicle, Usage* usage, bool is_allowed)
      : costs_(costs),
        local_(local),
        fabric_(fabric),
        protocol_(protocol),
        engine_(engine),
        chronicle_(std::move(chronicle)),
        usage_(usage),
        needs_light_(costs.are_plain() && network.spares_light()),
        is_allowed_(is_allowed && (usage == nullptr || !usage->has_meter()) &&
                    (needs_light_ || (costs.are_plain() && network.has_fixed_times()))) {}

  // Takes over the blocking collective that the thread has just started, if a pass can run it. The
  // thread then waits for the other ranks, unless it is the last.
  void join(Actor& actor, const Op& op) {
    const CollectiveOp& call = *op.as<CollectiveOp>();
    if (!holds_all(call) || !actor.collective.is_active()) return;
    if (needs_light_ ? !may_be_light(call, actor) : !is_allowed_) return;
    const Key key{call.communicator, call.collective, call.bytes,
                  call.root,         call.mode,       actor.collective.schedule()};
    if (fabric_.shard != nullptr) {
      if (actor.id == 0 && plan_for(key, call, actor) != nullptr)
        fail("passes, which need all ranks, gain more than shards");
      return;
    }
    const auto [entry, is_first] = meetings_.try_emplace(call.instance());
    Meeting& meeting = entry->second;
    const size_t ranks = actor.collective.members.size();
    const bool can_wait =
        is_allowed_ && op.blocks && actor.awaited.empty() && actor.missing == 0 && !actor.drives;
    if (is_first) {
      Plan* plan = plan_for(key, call, actor);
      meeting = {key, plan, needs_light_ && plan != nullptr};
    }
    actor.is_light = meeting.is_light && key == meeting.key;
    if (!can_wait || key != meeting.key) dissolve(meeting);
    if (meeting.plan != nullptr) {
      meeting.actors.resize(ranks, kNone);
      meeting.actors[call.position] = actor.id;
      ++actor.missing;
    }
    if (++meeting.entered < ranks) return;
    if (meeting.plan != nullptr) run(meeting);
    dissolve(meeting, actor.id);
    meetings_.erase(entry);
  }

  // Lets all waiting threads run their collectives as messages. Returns false if none waited.
  bool give_up() {
    bool any_waited = false;
    for (auto& [instance, meeting] : meetings_) {
      any_waited |= meeting.plan != nullptr;
      dissolve(meeting);
    }
    return any_waited;
  }

  [[nodiscard]] uint64_t count() const { return count_; }

  // Adds the messages of all passes to the usage of the links. Call it once, at the end.
  void count_traffic() {
    if (usage_ == nullptr) return;
    for (const auto& [key, plan] : plans_) plan.sent.count(fabric_, *usage_);
  }

 private:
  using Key = std::tuple<uint32_t, Collective, Bytes, uint32_t, SendMode, const void*>;

  struct Turn {
    uint32_t position : 31 = 0;
    bool copies_early : 1 = false;  // see Completions::do_early()
    uint32_t source = kNone;        // the position of the rank from which this one receives
    ShortTime local{};              // the part of `lead` before the receive is posted
    ShortTime lead{}, overhead{}, travel{}, copying{}, work{};
  };
  struct Plan {
    uint64_t uses = 0;
    std::vector<std::vector<Turn>> rounds;  // empty if no pass can run the collective
    HopTotals hops;
    PassMessages sent;  // empty unless the replay keeps something of them
  };
  // The ranks that have entered one call of a collective.
  struct Meeting {
    Key key;
    Plan* plan = nullptr;
    bool is_light = false;
    uint32_t entered = 0;
    std::vector<uint32_t> actors = {};  // by position
  };
  struct Clock {
    Time now, posted, arrives, waiting, idle_from, idle_to;
  };

  // A plan costs about as much as one run with messages, so it is made for a collective's second.
  static constexpr uint32_t kUsesForPlan = 2;
  static constexpr size_t kMostPlans = 1 << 12;
  static constexpr size_t kMostTurns = 1 << 21;

  static bool holds_all(const CollectiveOp& call) {
    return collectives::kHoldingAll.contains(call.collective) && !call.has_peers;
  }

  // Smaller communicators may run side by side, and their loads would add up.
  [[nodiscard]] bool may_be_light(const CollectiveOp& call, const Actor& actor) const {
    constexpr Bytes kMostBytes = 256;
    return call.bytes <= kMostBytes && actor.collective_buffers.stretch == 0 &&
           actor.collective.members.size() == fabric_.node_of_rank().size();
  }

  // Adds a message to the round's load on its links. Returns whether each link could send all of
  // its load within a small share of the message's time, apart from the message itself.
  bool stays_light(const Message& message, Time travel) {
    constexpr int kShare = 256;
    bool is_light = true;
    for (const Hop& hop : fabric_.route(message.envelope.from, message.envelope.to)) {
      Time& load = loads_[hop.link];
      is_light &= load <= travel / kShare;
      load += message.bytes / fabric_.links().goodput(hop);
    }
    return is_light;
  }

  void dissolve(Meeting& meeting, uint32_t running = kNone) {
    meeting.plan = nullptr;
    const std::vector<uint32_t> actors = std::exchange(meeting.actors, {});
    for (const uint32_t id : std::views::reverse(actors)) {
      if (id == kNone) continue;
      --engine_[id].missing;
      if (id != running) engine_.make_ready(engine_[id]);
    }
  }

  Plan* plan_for(const Key& key, const CollectiveOp& call, const Actor& actor) {
    if (plans_.size() == kMostPlans && !plans_.contains(key)) return nullptr;
    Plan& plan = plans_[key];
    ++plan.uses;
    if (plan.uses == kUsesForPlan && !fill(plan, call, actor)) plan.rounds = {};
    return plan.rounds.empty() ? nullptr : &plan;
  }

  bool fill(Plan& plan, const CollectiveOp& call, const Actor& actor) {
    collectives::Running running = actor.collective;
    const size_t ranks = running.members.size();
    if (running.is_between_groups() || ranks * running.rounds() > turns_left_) return false;
    for (uint32_t number = 0; number < running.rounds(); ++number) {
      turns_.assign(ranks, {});
      links_.assign(ranks, {});
      loads_.clear();
      plan.sent.rounds.emplace_back();
      for (uint32_t position = 0; position < ranks; ++position, poll_()) {
        Buffers buffers = local_.buffers_of(running.members[position], call, actor.collective);
        buffers.stretch = actor.collective_buffers.stretch;
        running.move_to(position, number);
        if (!add_turn(plan, position, running, call.mode, buffers)) return false;
      }
      std::vector<Turn>& round = plan.rounds.emplace_back();
      for (uint32_t position = 0; position < ranks; ++position) {
        const Link& link = links_[position];
        if (link.expected != link.sent) return false;
        if (link.is_busy) round.push_back(turns_[position]);
      }
    }
    turns_left_ -= ranks * running.rounds();
    return true;
  }

  bool add_turn(Plan& plan, uint32_t position, collectives::Running& running, SendMode mode,
                Buffers buffers) {
    running.next(round_);
    if (round_.sends.size() > 1 || round_.receives.size() > 1 || round_.publishes) return false;
    bool fits = true;
    const auto narrow = [&](Time time) {
      fits &= time >= Time{} && time <= ShortTime::max();
      return ShortTime(time);
    };
    const Rank rank = running.members[position];
    const Time local = local_.before_round(rank, running, round_, buffers);
    Turn& turn = turns_[position];
    turn.position = position;
    turn.lead = turn.local = narrow(local);
    links_[position].is_busy = local > Time{} || !round_.sends.empty() || !round_.receives.empty();
    for (const auto [from, nth] : round_.receives)
      links_[position].expected = {turn.source = from, round_.tag(nth)};
    for (const collectives::Round::Send& send : round_.sends) {
      Message message{.envelope = {rank, running.members[send.to]},
                      .bytes = running.bytes(round_, send),
                      .buffers = buffers,
                      .is_combined = send.action == collectives::Action::kCombine,
                      .is_sparse = round_.is_sparse};
      const auto fixed = protocol_.fixed_costs(message, mode);
      if (!fixed || message.rendezvous || links_[send.to].sent.first != kNone) return false;
      if (needs_light_ && !stays_light(message, fixed->travel)) return false;
      links_[send.to].sent = {position, round_.tag(send.nth)};
      turn.lead = narrow(local + fixed->filling);
      turn.overhead = narrow(fixed->overhead);
      turn.travel = narrow(fixed->travel);
      const Transport& way = costs_.transports[message.transport];
      turns_[send.to].copying = narrow(protocol_.cells.emptying(message, way));
      turns_[send.to].copies_early = way.progress != Needs::kNobody;
      turns_[send.to].work = narrow(buffers.stretched(local_.receiving(message)));
      plan.hops.add_whole(fixed->hops, message.bytes);
      if (chronicle_.is_kept() || usage_ != nullptr) {
        plan.sent.rounds.back().push_back(
            {position, rank, message.envelope.to, fixed->hops, way.uses_network, message.bytes});
      }
    }
    return fits;
  }

  void run(const Meeting& meeting) {
    ++count_;
    clocks_.clear();
    Time free_clock{};
    for (const uint32_t id : meeting.actors) {
      const Actor& actor = engine_[id];
      clocks_.push_back({actor.clock, {}, {}, actor.waiting, actor.idle_from, actor.idle_to});
      free_clock = std::max(free_clock, actor.free_clock);
    }
    Plan& plan = *meeting.plan;
    for (size_t number = 0; number < plan.rounds.size(); ++number) {
      const std::vector<Turn>& round = plan.rounds[number];
      for (const Turn& turn : round) {
        Clock& own = clocks_[turn.position];
        own.posted = own.now + turn.lead;
        own.arrives = own.posted + turn.travel;
        own.now = own.posted + turn.overhead;
      }
      if (chronicle_.is_kept()) {
        receive_observed(meeting, number);
      } else {
        for (const Turn& turn : round) {
          if (turn.source != kNone) receive(turn);
        }
      }
      poll_(round.size());
    }
    for (size_t position = 0; position < clocks_.size(); ++position) {
      Actor& actor = engine_[meeting.actors[position]];
      const Clock& own = clocks_[position];
      actor.clock = checked(own.now);
      actor.free_clock = free_clock;
      actor.waiting = own.waiting;
      actor.idle_from = own.idle_from;
      actor.idle_to = own.idle_to;
      actor.collective.skip();
    }
    protocol_.hops += plan.hops;
    if (usage_ == nullptr) return;
    std::vector<uint32_t> calls;
    calls.reserve(meeting.actors.size());
    for (const uint32_t id : meeting.actors) calls.push_back(engine_[id].call);
    ++plan.sent.passes_by_calls[calls];
  }

  [[gnu::noinline]] void receive_observed(const Meeting& meeting, size_t round) {
    for (const PassMessages::Sent& sent : meeting.plan->sent.rounds[round]) {
      Actor& sender = engine_[meeting.actors[sent.position]];
      const Clock& own = clocks_[sent.position];
      chronicle_.sends(sent.position, sender, sent.to, sent.bytes, sender.envelope.collective,
                       own.posted, sender.serial++);
      chronicle_.arrives(sent.position, sent.hops, own.arrives);
    }
    for (const Turn& turn : meeting.plan->rounds[round]) {
      if (turn.source == kNone) continue;
      const Actor& receiver = engine_[meeting.actors[turn.position]];
      chronicle_.waits(receiver, turn.source, clocks_[turn.position].now);
      if (receive(turn)) chronicle_.resumes(receiver, turn.source, clocks_[turn.position].idle_to);
    }
  }

  // Returns whether the rank sat idle.
  [[gnu::always_inline]] bool receive(const Turn& turn) {
    Clock& own = clocks_[turn.position];
    const Clock& source = clocks_[turn.source];
    own.waiting += std::max(source.posted - own.now, Time{});
    const Time done = std::max(source.arrives, own.posted - turn.lead + turn.local);
    if (const Time copying = turn.copying; copying > Time{}) {
      own.now += copying;
      if (turn.copies_early) own.now -= Completions::do_early(own, copying, done - copying);
    }
    const bool idles = done > own.now;
    own.idle_from = idles ? own.now : own.idle_from;
    own.idle_to = idles ? done : own.idle_to;
    own.now = std::max(own.now, done) + turn.work;
    return idles;
  }

  // The source and the tag of the message that a rank expects in a round, and of the one sent to
  // it.
  struct Link {
    std::pair<uint32_t, uint32_t> expected{kNone, 0}, sent{kNone, 0};
    bool is_busy = false;
  };

  const MpiCosts& costs_;
  const LocalWork& local_;
  Fabric& fabric_;
  Protocol& protocol_;
  Engine& engine_;
  Chronicle chronicle_;
  Usage* usage_;
  bool needs_light_;
  bool is_allowed_;
  std::unordered_map<uint64_t, Meeting> meetings_;
  std::map<Key, Plan> plans_;
  size_t turns_left_ = kMostTurns;
  uint64_t count_ = 0;
  // Scratch space.
  collectives::Round round_;
  std::vector<Turn> turns_;
  std::vector<Link> links_;
  std::vector<Clock> clocks_;
  std::unordered_map<LinkId, Time> loads_;
  InterruptPoll poll_;
};

}  // namespace foretrace
