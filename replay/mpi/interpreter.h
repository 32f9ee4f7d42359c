// The MPI model that the engine runs. It performs each thread's operations in order.
#pragma once

#include <algorithm>

#include "replay/mpi/arrivals.h"
#include "replay/mpi/buffered_sends.h"
#include "replay/mpi/express.h"
#include "replay/mpi/history_writer.h"
#include "replay/mpi/prefetcher.h"
#include "replay/mpi/replay.h"
#include "replay/mpi/rounds.h"
#include "replay/mpi/share_done.h"
#include "replay/mpi/tally.h"
#include "replay/mpi/transfer_log.h"
#include "replay/ops/op_file_reader.h"
#include "replay/ops/retimed.h"

namespace foretrace {

class Interpreter {
 public:
  // `dealer` is the Dealer in the chain of readers behind `reader`, or null if there is none.
  Interpreter(OpReader& reader, const MpiCosts& costs, Fabric& fabric, Network& network,
              GivenUp& given_up, choices::Dealer* dealer, const ReplayOptions& options,
              bool is_express = false)
      : reader_(reader),
        costs_(costs),
        network_(network),
        depends_on_calls_(costs.depends_on_calls()),
        local_(costs, fabric.seats()),
        shuffle_(options.shuffle),
        engine_(reader.threads().size(), options.shuffle),
        protocol_(costs, fabric, network, engine_, observers_),
        nondeterministic_(given_up, engine_.requests),
        waits_(costs, local_, protocol_, engine_, nondeterministic_, observers_),
        passes_(costs, local_, fabric, network, protocol_, engine_, chronicle_for(options),
                options.usage,
                !options.followed && (fabric.shard == nullptr || options.may_give_up)),
        rounds_(reader, costs, local_, fabric, protocol_, engine_, waits_, passes_,
                nondeterministic_, observers_),
        arrivals_(dealer, protocol_, engine_) {
    for (Actor& actor : engine_.permanent()) {
      const Thread& thread = reader.threads()[actor.thread = actor.id];
      actor.rank = thread.rank;
      actor.clock = actor.free_clock = actor.waiting = actor.entered = thread.start;
      protocol_.progress.add_thread(actor.rank, actor.thread);
    }
    engine_.requests.reserve(kUsualUnderWay * reader.threads().size());
    if (options.keeps_history)
      observers_.push_back(&history_.emplace(outcome_.history, reader, engine_.requests, fabric));
    if (options.keeps_transfers) observers_.push_back(&transfers_);
    if (options.followed)
      observers_.push_back(
          &debug_log_.emplace(*options.followed, reader, engine_.requests, outcome_));
    if (is_express)
      express_.emplace(costs, local_, fabric, network, protocol_, engine_, chronicle_for(options));
    if (is_express && options.free_eager_limit) {
      outcome_.free_length.emplace();
      express().keep_free_clocks(*options.free_eager_limit);
      waits_.keep_free_clocks(*options.free_eager_limit);
    }
    network.expects = [this](std::span<const uint32_t> messages) { prefetcher_.expect(messages); };
    network.delivers_soon = [this](uint32_t message) { prefetcher_.fetch_message(message); };
  }

  // Lets express do without virtual calls, where the reader is `file` or `retimed` around it.
  void read_directly(OpFileReader& file, Retimed* retimed) {
    file_ = &file;
    retimed_ = retimed;
  }

  Outcome run(const std::function<void(double)>& watch) {
    const AtEachCheck watching = watched_by(watch);
    engine_.run(*this);
    if (express_ && !has_finished()) throw NeedsProtocol();
    fail_on_deadlock(engine_.permanent(), reader_, engine_.requests);
    outcome_.is_express = express_.has_value();
    outcome_.passes = passes_.count();
    passes_.count_traffic();
    if (outcome_.free_length) {
      for (const Actor& actor : engine_.permanent())
        outcome_.free_length = std::max(*outcome_.free_length, actor.free_clock);
    }
    take_tally().write(reader_, outcome_);
    return std::move(outcome_);
  }

  // A shard is run through these, by shards.cpp.

  [[nodiscard]] AtEachCheck watched_by(const std::function<void(double)>& watch) {
    return AtEachCheck([this, &watch] {
      if (watch) watch(share_done(engine_.permanent(), reader_));
    });
  }
  // Returns the time of the engine's next event.
  Time run_until(Time horizon) {
    engine_.run_until(*this, horizon);
    return engine_.next();
  }
  Protocol& protocol() { return protocol_; }
  [[nodiscard]] bool has_finished() {
    return std::ranges::all_of(engine_.permanent(), &Actor::finished);
  }
  Tally take_tally() {
    for (const Actor& actor : engine_.permanent())
      tally_.threads.push_back({actor.clock, actor.compute, actor.waiting});
    tally_.sums.hops = protocol_.hops;
    tally_.sums.unmatched = Unmatched::of(protocol_.matching);
    tally_.sums.doubts = nondeterministic_.doubts;
    return std::move(tally_);
  }

  // The engine calls the five methods below; replay/engine/engine.h describes them.

  void resume(uint32_t id) { express_ ? resume<true>(id) : resume<false>(id); }

  template <bool kIsExpress>
  [[gnu::noinline]] void resume(uint32_t id) {
    // Express has no actors but the threads.
    Actor& actor = kIsExpress ? engine_.permanent()[id] : engine_[id];
    const bool is_thread = kIsExpress || engine_.is_permanent(id);
    prefetcher_.resume<kIsExpress>(actor);
    const uint32_t at_once =
        shuffle_ == 0 ? kMostSendsAtOnce : 1 << (shuffle_ = mix(shuffle_, 1)) % 4;
    const uint32_t most_sends = std::min(actor.sends + at_once, kMostSendsAhead);
    for (;; poll_()) {
      if (actor.blocks && !finish_waiting<kIsExpress>(actor)) return;
      if (actor.sends >= most_sends && actor.missing == 0) {
        actor.sends = 0;
        return engine_.set_aside(actor);
      }
      if (actor.collective.is_active()) {
        rounds_.next_round(actor, actor);
      } else if (!is_thread) {
        return rounds_.finish(actor);
      } else if (read<kIsExpress>(id)) {
        kIsExpress ? perform_express(actor, op_) : perform(actor, op_);
      } else if (!hold_or_finish(actor)) {
        return;
      }
    }
  }

  void notice(uint32_t watch) { arrivals_.arrived(watch); }

  bool advance(Time limit) {
    deliveries_.clear();
    network_.advance(limit, deliveries_);
    for (const Delivery& each : deliveries_)
      Express::is_note(each.message) ? express().deliver(each) : protocol_.deliver(each);
    return !deliveries_.empty();
  }

  void happen(const engine::Event& event) {
    if (event.kind == kDriveEvent) return rounds_.on_alarm(engine_[event.subject], event.time);
    if (event.kind == kChoiceEvent) return arrivals_.on_alarm(event.subject, event.time);
    protocol_.happen(event);
  }

  bool break_stall() {
    if (passes_.give_up()) return true;
    if (express_) return false;
    bool goes_on = false;
    for (Actor& actor : engine_.permanent()) {
      if (arrivals_.holds(actor.thread) || !nondeterministic_.give_up_on_sends(actor)) continue;
      engine_.make_ready(actor);
      goes_on = true;
    }
    return goes_on;
  }

 private:
  // An actor is set aside after kMostSendsAtOnce sends in one resume(), or after kMostSendsAhead
  // sends since it was last set aside.
  static constexpr uint32_t kMostSendsAtOnce = 32;
  static constexpr uint32_t kMostSendsAhead = 2048;

  Chronicle chronicle_for(const ReplayOptions& options) {
    return {options.keeps_history ? &outcome_.history : nullptr,
            options.keeps_transfers ? &outcome_.log : nullptr};
  }

  template <bool kIsExpress>
  [[gnu::always_inline]] bool read(uint32_t thread) {
    if (!kIsExpress || file_ == nullptr) return reader_.next(thread, op_);
    if (!file_->next(thread, op_)) return false;
    if (retimed_ != nullptr) retimed_->retime(thread, op_);
    return true;
  }

  template <bool kIsExpress>
  [[gnu::always_inline]] bool finish_waiting(Actor& actor) {
    if (actor.drives) {
      rounds_.set_alarm(engine_.is_permanent(actor.id) ? actor : engine_[actor.driver]);
      return false;
    }
    if (actor.missing > 0) return false;
    const Time began = actor.clock;
    if (kIsExpress && actor.awaits_notes) {
      express().work_off(actor);
      nondeterministic_.waited(actor, began);
    }
    waits_.finish_waiting(actor, began);
    return true;
  }

  Express& express() { return *express_; }  // NOLINT(*-optional-access)

  [[gnu::always_inline]] void perform_express(Actor& actor, const Op& op) {
    if (op.starts_call) enter_call<true>(actor, op);
    actor.blocks = op.blocks;
    if (op.is<WaitOp>()) return express().wait_for_slot(actor, op);
    if (const auto* receive = op.as<ReceiveOp>()) return express().receive(actor, op, *receive);
    if (const auto* send = op.as<SendOp>()) {
      prepare(actor, *send);
      return express().send(actor, op, *send);
    }
    Express::allow(actor, op);
    op.is<CollectiveOp>() ? rounds_.start(actor, op) : pause(actor, op);
  }

  // Handles a thread that has no next operation. Returns true if the thread waits for a wildcard
  // match, and false if it has ended.
  [[gnu::noinline]] bool hold_or_finish(Actor& actor) {
    if (const auto decision = arrivals_.hold(actor)) {
      engine_.await(actor, *decision);
      return actor.blocks = true;
    }
    leave_call(actor);
    actor.finished = true;
    if (actor.drives) rounds_.let_go_of_driven(actor);
    return false;
  }

  template <bool kIsExpress = false>
  [[gnu::always_inline]] void enter_call(Actor& actor, const Op& op) {
    const Time compute = costs_.compute(op);
    if (!kIsExpress && depends_on_calls_)
      protocol_.progress.computes(actor.thread, actor.clock, actor.clock + compute);
    leave_call(actor);
    actor.has_called = true;
    actor.call = op.call;
    actor.nondeterminism = op.nondeterminism;
    spend(actor, compute);
    actor.entered = actor.clock;
    observers_.tell<&Observer::enters_call>(actor);
    if constexpr (!kIsExpress) {
      actor.since_send += compute;
      actor.since_receive += compute;
    }
    if (op.polls == 0) return;
    const Time polling = from_picoseconds(static_cast<double>(costs_.poll.count()) * op.polls);
    actor.clock += polling;
    actor.free_clock += polling;
  }

  [[gnu::always_inline]] void leave_call(Actor& actor) {
    if (actor.has_called) observers_.tell<&Observer::leaves_call>(actor);
    if (actor.call >= tally_.call_ps.size()) tally_.call_ps.resize(actor.call + 1);
    const auto inside_ps = static_cast<uint64_t>((actor.clock - actor.entered).count());
    tally_.call_ps[actor.call] += inside_ps;
    if (!actor.basis) return;
    tally_.collective_ps[*actor.basis] += inside_ps;
    actor.basis.reset();
  }

  [[gnu::always_inline]] void perform(Actor& actor, const Op& op) {
    if (op.starts_call) enter_call(actor, op);
    actor.blocks = op.blocks;
    if (op.is<WaitOp>()) {
      waits_.wait_for_slot(actor, op);
      buffered_.wait_for_slot(actor, op, [&](Request send) { engine_.await(actor, send); });
    } else if (const auto* send = op.as<SendOp>()) {
      waits_.keep(actor, op, start(actor, *send));
    } else if (const auto* receive = op.as<ReceiveOp>()) {
      // A rank often goes on to send to those from which it receives.
      protocol_.matching.prefetch_mailbox(receive->peer);
      const Envelope envelope = envelope_of(*receive, false, actor.rank);
      waits_.keep(actor, op,
                  receive->is_probe
                      ? protocol_.probe(envelope)
                      : waits_.receive(envelope, actor.thread, actor, receive->fragment,
                                       op.completion == Completion::kInCall));
    } else if (op.is<CollectiveOp>()) {
      rounds_.start(actor, op);
    } else if (op.is<PauseOp>()) {
      pause(actor, op);
    } else {
      use_window(actor, op);
    }
  }

  void count_unwaited(Actor& actor, Bytes bytes) const {
    if (local_.has_traffic())
      actor.unwaited_bytes = std::min(actor.unwaited_bytes + bytes, kLargestMessage);
  }
  [[nodiscard]] Buffers buffers_of(const Actor& actor) const {
    return local_.buffers_of(actor.rank, actor.unwaited_bytes, actor.compute);
  }

  // Counts and packs a message.
  [[gnu::always_inline]] void prepare(Actor& actor, const SendOp& send) {
    tally_.sums.messages += send.is_control ? 0 : 1;
    add_bytes(tally_.sums.bytes, send.bytes);
    if (send.fragment > 0 && send.mode != SendMode::kFree)
      actor.clock = checked(actor.clock + local_.packing(actor.rank, send.bytes, send.fragment));
    count_unwaited(actor, send.bytes);
  }

  Request start(Actor& actor, const SendOp& send) {
    if (engine_.is_permanent(send.peer)) prefetch(&engine_[send.peer]);
    prepare(actor, send);
    const Request sent = waits_.send(envelope_of(send, true, actor.rank), send.bytes, send.mode,
                                     buffers_of(actor), actor);
    if (send.mode != SendMode::kBuffered || !engine_.requests.message(sent.entry).rendezvous)
      return sent;
    buffered_.add(actor, send.communicator, sent, engine_.requests);
    return waits_.completed(actor);
  }

  [[gnu::noinline]] void pause(Actor& actor, const Op& op) {
    spend(actor, op.as<PauseOp>()->duration);
    if (const auto* file = op.as<FileOp>())
      add_bytes(tally_.sums.file_bytes, file->bytes + file->fetched);
    const bool is_thread_end = op.completion == Completion::kInRank && !op.is<BufferOp>();
    if (op.completion != Completion::kInCall)
      waits_.keep(actor, op, waits_.completed(actor, is_thread_end));
    if (op.is<BufferOp>())
      buffered_.perform(actor, op, [&](Request send) { engine_.await(actor, send); });
  }

  [[gnu::noinline]] void use_window(Actor& actor, const Op& op) {
    if (const auto* access = op.as<AccessOp>()) {
      count_unwaited(actor, access->bytes + access->fetched);
      actor.last_access = protocol_.access(*access, buffers_of(actor), actor);
      waits_.keep(actor, op, waits_.posted(actor, {actor.last_access, kSender}, actor.clock));
    } else if (op.is<AcknowledgeOp>()) {
      waits_.keep(actor, op, {actor.last_access, kReceiver});
    } else if (const auto granted = protocol_.lock(*op.as<LockOp>(), actor)) {
      waits_.keep(actor, op, waits_.posted(actor, *granted, actor.clock));
    }
  }

  static void spend(Actor& actor, Time time) {
    actor.clock = checked(actor.clock + time);
    actor.compute += time;
    actor.free_clock += time;
  }

  OpReader& reader_;
  OpFileReader* file_ = nullptr;
  Retimed* retimed_ = nullptr;
  const MpiCosts& costs_;
  Network& network_;
  bool depends_on_calls_;
  LocalWork local_;
  uint64_t shuffle_;
  Outcome outcome_;
  Engine engine_;
  Observers observers_;
  Protocol protocol_;
  NondeterministicCalls nondeterministic_;
  Waits waits_;
  Passes passes_;
  Rounds rounds_;
  Arrivals arrivals_;
  BufferedSends buffered_;
  std::optional<Express> express_;
  Prefetcher prefetcher_{reader_, engine_, protocol_.matching, express_};
  std::vector<Delivery> deliveries_;
  Tally tally_;
  InterruptPoll poll_;
  Op op_;  // scratch space
  std::optional<HistoryWriter> history_;
  TransferLog transfers_{outcome_.log};
  std::optional<DebugLog> debug_log_;
};

}  // namespace foretrace
