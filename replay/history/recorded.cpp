#include "replay/history/recorded.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "replay/history/thread_totals.h"
#include "replay/ops/envelope.h"
#include "replay/support/id_table.h"
#include "replay/support/interrupt.h"

namespace foretrace {
namespace {

// Returns the measured entry and exit times of the thread's calls, clipped to the imported part of
// the run. Visit::call is left at 0.
std::vector<Visit> measured_visits(const OpFile& file, uint32_t thread) {
  const TraceSummary& summary = file.index().summary;
  std::vector<Visit> visits;
  Time now = -summary.part_start;
  Time latest{};
  const auto after = [&](Time step) {
    return latest = std::clamp(now += step, latest, summary.duration);
  };
  for (Unpacker cursor = file.measured(thread); !cursor.at_end();) {
    Time gap{};
    Time took{};
    cursor(gap, took);
    visits.push_back({after(gap), after(took), 0});
  }
  return visits;
}

// The times at which the two sides of a communication entered their calls. The sides are a
// message's sender and receiver, or a collective's root and its last rank to enter.
struct Meeting {
  Envelope envelope;
  std::array<Moment, 2> ends{};
  Bytes bytes = 0;
  bool is_control = false;
};

enum class Involvement : uint8_t { kNone, kSends, kReceives, kProbes, kJoins };

// The role of one operation in a Meeting.
struct Part {
  uint32_t meeting = kNone;
  Involvement role = Involvement::kNone;
};

// Records that a visit completes an operation. The operation is `part`, or, if `shared` is set, the
// request that some thread of the rank stored under that key.
struct Ending {
  uint32_t visit;
  Part part;
  std::optional<uint64_t> shared = {};
};

class Reader {
 public:
  explicit Reader(const OpFile& file) : file_(file), reader_(file.read()) {}

  Outcome read() {
    meetings_.reserve(file_.index().summary.counts.messages * 9 / 8);
    outcome_.log.reserve(file_.index().summary.counts.messages);
    for (uint32_t thread = 0; thread < reader_->threads().size(); ++thread) read_thread(thread);
    std::vector<ThreadTotals> totals;
    for (uint32_t thread = 0; thread < endings_.size(); ++thread) {
      find_waits(thread);
      totals.push_back(totals_of(thread));
    }
    sum_up(totals, *reader_, outcome_);
    if (too_early_ > 0) {
      outcome_.warnings.push_back(
          {"unaligned-clocks",
           concat("By the trace's clocks, ", too_early_,
                  " of its messages arrived before they were sent. The ranks' clocks "
                  "disagree, so the recorded waiting times are unreliable.")});
    }
    return std::move(outcome_);
  }

 private:
  uint32_t meeting_of(const Envelope& envelope) {
    IdTable::Entry& entry = numbers_.find(
        envelope.hash(), [&](uint32_t id) { return meetings_[id].envelope == envelope; });
    if (entry.id != kNone) return entry.id;
    numbers_.put(entry, {envelope.hash(), static_cast<uint32_t>(meetings_.size())});
    meetings_.push_back({envelope});
    return meetings_.size() - 1;
  }

  Part take_part(const Op& op, Rank rank, const Moment& now) {
    if (const auto* call = op.as<CollectiveOp>()) {
      if (reader_->members(call->communicator).size() < 2) return {};
      const uint32_t id = meeting_of({0, 0, call->communicator, 0, call->sequence, 1});
      auto& [root, last] = meetings_[id].ends;
      if (has_root(call->collective) && call->is_root()) root = now;
      if (last.thread == kNone || now.time > last.time) last = now;
      return {id, Involvement::kJoins};
    }
    const auto* message = op.as<MessageOp>();
    if (message == nullptr) return {};
    const bool sends = op.is<SendOp>();
    const uint32_t id = meeting_of(envelope_of(*message, sends, rank));
    if (op.is_probe()) return {id, Involvement::kProbes};
    Meeting& meeting = meetings_[id];
    meeting.ends.at(sends ? kSender : kReceiver) = now;
    meeting.is_control = message->is_control;
    if (sends) meeting.bytes = op.as<SendOp>()->bytes;
    if (meeting.ends.at(sends ? kReceiver : kSender).thread != kNone)
      numbers_.erase(meeting.envelope.hash(), id);
    return {id, sends ? Involvement::kSends : Involvement::kReceives};
  }

  void read_thread(uint32_t thread) {
    ThreadHistory& own = outcome_.history.emplace_back(reader_->threads()[thread]);
    std::vector<Ending>& endings = endings_.emplace_back();
    std::vector<Part> slots;
    own.visits = measured_visits(file_, thread);
    endings.reserve(own.visits.size());
    own.thread.start = own.visits.front().entered;
    uint32_t visit = kNone;
    bool has_polled = false;
    for (Op op; reader_->next(thread, op); poll_()) {
      if (op.starts_call) {
        own.visits.at(++visit).call = op.call;
        // The successful poll that ends a polling loop has waited since the loop began.
        if (has_polled && op.nondeterminism == Nondeterminism::kAny) {
          Visit& loop = own.visits[visit - 1];
          own.visits[visit].entered = loop.left = loop.entered;
        }
        has_polled = op.polls == 1;
      }
      const uint64_t key = uint64_t{own.thread.rank} << 32 | op.slot;
      const bool is_own = op.completion == Completion::kInThread;
      if (op.is<WaitOp>()) {
        endings.push_back(is_own ? Ending{visit, slots.at(op.slot)} : Ending{visit, {}, key});
        continue;
      }
      const Part part = take_part(op, own.thread.rank, {thread, visit, own.visits[visit].entered});
      if (op.completion == Completion::kInCall) endings.push_back({visit, part});
      if (op.completion == Completion::kInRank) shared_[key] = part;
      if (is_own) {
        slots.resize(std::max<size_t>(slots.size(), op.slot + 1));
        slots[op.slot] = part;
      }
    }
  }

  void log(const Meeting& message, ThreadHistory& receiver, uint32_t visit) {
    const Moment& sent = message.ends[kSender];
    if (sent.thread == kNone || message.is_control) return;
    const Visit& completing = receiver.visits[visit];
    receiver.receipts.push_back({visit, sent.thread, sent.visit});
    too_early_ += sent.time > completing.left ? 1 : 0;
    ++outcome_.messages;
    ++outcome_.transfers;
    add_bytes(outcome_.bytes, message.bytes);
    const ThreadHistory& sender = outcome_.history[sent.thread];
    outcome_.log.push_back({sender.thread.rank, receiver.thread.rank, message.bytes, 0, 0,
                            sender.visits[sent.visit].call, sent.time,
                            std::min(std::max(sent.time, completing.entered), completing.left),
                            completing.left, outcome_.log.size()});
  }

  static WaitKind kind_of(Involvement role, const Meeting& meeting) {
    if (role == Involvement::kJoins) return WaitKind::kCollective;
    if (meeting.is_control) return WaitKind::kOneSided;
    return role == Involvement::kSends ? WaitKind::kLateReceiver : WaitKind::kLateSender;
  }

  // Records that the visit waited for `partner`. If a visit completes several requests, only the
  // partner that came last counts.
  static void note_wait(ThreadHistory& own, uint32_t nth, WaitKind kind, const Moment& partner) {
    const Visit& visit = own.visits[nth];
    if (partner.thread == kNone || partner.time <= visit.entered || partner.time > visit.left)
      return;
    if (!own.waits.empty() && own.waits.back().visit == nth) {
      if (own.waits.back().to >= partner.time) return;
      own.waits.pop_back();
      own.releases.pop_back();
    }
    own.waits.push_back({visit.entered, partner.time, nth, kind, partner.thread, partner.visit});
    own.releases.push_back({partner.time, nth, partner});
  }

  void find_waits(uint32_t thread) {
    ThreadHistory& own = outcome_.history[thread];
    for (const Ending& ending : std::exchange(endings_[thread], {})) {
      poll_();
      const auto [id, role] = ending.shared ? shared_[*ending.shared] : ending.part;
      if (role == Involvement::kNone) continue;
      const Meeting& meeting = meetings_[id];
      const WaitKind kind = kind_of(role, meeting);
      if (role != Involvement::kSends) note_wait(own, ending.visit, kind, meeting.ends[0]);
      if (role == Involvement::kSends || role == Involvement::kJoins) {
        note_wait(own, ending.visit, kind, meeting.ends[1]);
      }
      if (role == Involvement::kReceives) log(meeting, own, ending.visit);
    }
  }

  ThreadTotals totals_of(uint32_t thread) {
    const ThreadHistory& own = outcome_.history[thread];
    ThreadTotals totals{.end = own.end(), .waiting = own.thread.start};
    for (const Wait& wait : own.waits) totals.waiting += wait.to - wait.from;
    outcome_.call_ps.resize(file_.calls().size());
    for (size_t nth = 0; nth < own.visits.size(); ++nth, poll_()) {
      const Visit& visit = own.visits[nth];
      totals.compute += visit.entered - own.before(nth);
      outcome_.call_ps[visit.call] += static_cast<double>((visit.left - visit.entered).count());
    }
    return totals;
  }

  const OpFile& file_;
  std::unique_ptr<OpReader> reader_;
  Outcome outcome_;
  IdTable numbers_;  // of the collectives, and of the messages that lack an end
  LargeVector<Meeting> meetings_;
  std::vector<std::vector<Ending>> endings_;
  std::unordered_map<uint64_t, Part> shared_;
  uint64_t too_early_ = 0;
  InterruptPoll poll_;
};

}  // namespace

Outcome as_recorded(const OpFile& file) { return Reader(file).read(); }

}  // namespace foretrace
