#include "replay/exports/expansion.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <numeric>
#include <optional>

#include "replay/core/interner.h"
#include "replay/core/interrupt.h"

namespace foretrace::exports {
namespace {

// A receive must state the size of its message, which only the sender knows. So there are two
// passes, and the first only notes the sizes.
struct Shared {
  Interner<std::array<uint32_t, 4>> tags;
  std::map<std::array<uint32_t, 3>, std::deque<Bytes>> sizes;
  uint64_t unusual_sends = 0;
  uint64_t moved_collectives = 0;
};

class Pass {
 public:
  Pass(const Input& input, Format& format, Shared& shared, bool writes)
      : source_(input.file.source()),
        planner_(input.rules, input.node_of_rank),
        format_(format),
        shared_(shared),
        writes_(writes) {}

  void run() {
    const std::span<const Stream> streams = source_->streams();
    uint32_t stream = 0;
    for (rank_ = 0; rank_ < source_->ranks(); ++rank_) {
      if (writes_) format_.begin_rank(rank_);
      if (stream < streams.size() && streams[stream].rank == rank_) run_stream(stream++);
      if (stream < streams.size() && streams[stream].rank == rank_) {
        fail("rank ", rank_, " calls MPI from several threads, which cannot be exported");
      }
      if (writes_) format_.end_rank();
    }
  }

 private:
  // A non-blocking collective that has to wait for its turn keeps its operation.
  struct Request {
    std::optional<Step> step;
    std::optional<Op> collective;
    std::vector<PeerBytes> peers;
  };

  void run_stream(uint32_t stream) {
    check_interrupt();
    compute(source_->streams()[stream].start);
    for (Op op; source_->next(stream, op); poll_()) {
      if (op.starts_call) compute(op.compute);
      if (op.kind == OpKind::kWait) {
        await(slots_.at(op.slot));
      } else {
        Request request = perform(op);
        if (op.completion == Completion::kInCall) await(request);
        if (op.completion == Completion::kInStream) slots_[op.slot] = std::move(request);
      }
      if (op.blocks) wait_for(awaited_);
    }
  }

  Request perform(const Op& op) {
    if (op.is_control || op.kind > OpKind::kCollective) {
      fail("rank ", rank_, " uses one-sided communication, which cannot be exported");
    }
    if (op.kind == OpKind::kPause) {
      compute(op.pause);
      return {};
    }
    if (op.is_probe) return {};
    if (op.kind == OpKind::kCollective) return start_collective(op);
    const bool sends = op.kind == OpKind::kSend;
    if (sends && op.mode != SendMode::kStandard && writes_) ++shared_.unusual_sends;
    return {start(sends, op.peer, {op.communicator, op.tag}, op.bytes)};
  }

  Request start_collective(const Op& op) {
    if (op.completion == Completion::kInCall) {
      const bool is_own = is_world(op.communicator) && format_.has_own(op.collective);
      if (!is_own) run_collective(op);
      if (is_own && writes_) format_.write_own(op);
      return {};
    }
    if (!format_.can_fork()) {
      shared_.moved_collectives += writes_ ? 1 : 0;
      return {
          std::nullopt, op,
          op.has_peers ? std::vector(op.peers.begin(), op.peers.end()) : std::vector<PeerBytes>{}};
    }
    if (writes_) format_.fork();
    run_collective(op);
    return {writes_ ? format_.back(++steps_) : Step{}};
  }

  void run_collective(const Op& op) {
    collectives::Running running;
    planner_.start(op, source_->members(op.communicator), source_->first_side(op.communicator),
                   running);
    std::vector<Step> steps;
    for (collectives::Round round; running.is_active(); poll_()) {
      running.next(round);
      const bool blocks = op.completion == Completion::kInCall;
      const auto key = [&](uint32_t nth) {
        return std::array{op.communicator, round.tag(nth), 1U, blocks ? 0 : op.sequence + 1};
      };
      for (const auto [from, nth] : round.receives) {
        steps.push_back(start(false, running.members[from], key(nth), 0));
      }
      for (const auto& send : round.sends) {
        steps.push_back(
            start(true, running.members[send.to], key(send.nth), running.bytes(round, send)));
      }
      wait_for(steps);
    }
  }

  bool is_world(uint32_t communicator) {
    const std::span<const Rank> members = source_->members(communicator);
    const auto [entry, added] = is_world_.try_emplace(communicator);
    if (added) {
      entry->second = members.size() == source_->ranks() && std::ranges::is_sorted(members) &&
                      source_->first_side(communicator) == 0;
    }
    return entry->second;
  }

  void compute(Time duration) {
    if (writes_ && whole_nanoseconds(duration) > 0) format_.compute(duration);
  }

  Step start(bool sends, Rank peer, const std::array<uint32_t, 4>& key, Bytes bytes) {
    Step step{sends, peer, shared_.tags(key), bytes, ++steps_};
    if (!writes_ && sends) shared_.sizes[{rank_, peer, step.tag}].push_back(bytes);
    if (writes_ && !sends) {
      std::deque<Bytes>& sizes = shared_.sizes[{peer, rank_, step.tag}];
      if (sizes.empty())
        fail("rank ", rank_, " receives a message that rank ", peer, " never sends");
      step.bytes = sizes.front();
      sizes.pop_front();
    }
    if (writes_) format_.start(step);
    return step;
  }

  void await(Request& request) {
    if (request.step) awaited_.push_back(*request.step);
    if (!request.collective) return;
    request.collective->peers = request.peers;
    run_collective(*request.collective);
  }

  void wait_for(std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (writes_) format_.wait(step);
    }
    steps.clear();
  }

  std::unique_ptr<Source> source_;
  collectives::Planner planner_;
  Format& format_;
  Shared& shared_;
  bool writes_;
  Rank rank_ = 0;
  uint64_t steps_ = 0;
  std::map<uint32_t, Request> slots_;
  std::vector<Step> awaited_;
  std::map<uint32_t, bool> is_world_;
  InterruptPoll poll_;
};

}  // namespace

std::vector<std::string> expand(const Input& input, Format& format) {
  Shared shared;
  for (const bool writes : {false, true}) Pass(input, format, shared, writes).run();
  std::vector<std::string> warnings;
  if (shared.unusual_sends > 0) {
    warnings.push_back(
        concat(shared.unusual_sends, " synchronous or buffered sends become standard ones."));
  }
  if (shared.moved_collectives > 0) {
    warnings.push_back(concat(shared.moved_collectives,
                              " non-blocking collectives run where they are waited for, and so "
                              "overlap nothing."));
  }
  return warnings;
}

}  // namespace foretrace::exports
