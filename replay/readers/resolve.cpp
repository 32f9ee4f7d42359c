#include "replay/readers/resolve.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "replay/support/append.h"
#include "replay/support/interrupt.h"
#include "replay/support/pool.h"
#include "replay/support/remembered.h"

namespace foretrace {
namespace {

using Role = Draft::Role;

struct Entry {
  Draft* draft;
  size_t thread;
  Draft* completion = nullptr;
};

// Returns the drafts of all threads in time order, which is valid since a rank's threads share a
// clock.
std::vector<Entry> in_posting_order(std::span<DraftThread> threads) {
  std::vector<Entry> entries;
  entries.reserve(threads.front().drafts.size());
  for (size_t thread = 0; thread < threads.size(); ++thread) {
    for (Draft& draft : threads[thread].drafts) append(entries, &draft, thread);
  }
  if (threads.size() > 1) {
    InterruptPoll poll;
    std::ranges::stable_sort(entries, {}, [&](const Entry& entry) {
      poll();
      return entry.draft->at;
    });
  }
  return entries;
}

void drop(Entry& entry) {
  entry.draft->op.make_idle();
  if (entry.completion != nullptr) std::exchange(entry.completion, nullptr)->op.make_idle();
}

bool is_known_at_completion(const Op& op) { return op.is<ReceiveOp>() || op.is<CollectiveOp>(); }

void join(Entry& start, const Entry& end) {
  Op& started = start.draft->op;
  Op& ended = end.draft->op;
  const bool is_flush =
      started.is<BufferOp>() && started.as<BufferOp>()->step == BufferStep::kFlush;
  if (ended.is<PauseOp>() && !is_flush) return started.make_idle();
  if (is_known_at_completion(started)) started.payload = ended.payload;
  started.completion = start.thread == end.thread ? Completion::kInThread : Completion::kInRank;
  ended.completion = started.completion;
  ended.payload = WaitOp{};
  start.completion = end.draft;
}

void pair_requests(std::vector<Entry>& entries, Omissions& omissions) {
  IdTable open;  // the entries that have started a request
  size_t unpaired = 0;
  InterruptPoll poll;
  for (Entry& entry : entries) {
    poll();
    Op& op = entry.draft->op;
    const Role role = entry.draft->role;
    if (role != Role::kStarts && role != Role::kCompletes) continue;
    const uint64_t request = entry.draft->request;
    const auto hash = static_cast<uint32_t>(request * 0x9E3779B97F4A7C15 >> 32);
    IdTable::Entry& found =
        open.find(hash, [&](uint32_t id) { return entries[id].draft->request == request; });
    Entry* start = found.id != kNone ? &entries[found.id] : nullptr;
    if (role == Role::kStarts) {
      op.completion = Completion::kNever;
      ++unpaired;
      const auto id = static_cast<uint32_t>(&entry - entries.data());
      start == nullptr ? open.put(found, {hash, id}) : void(found.id = id);
      continue;
    }
    if (start != nullptr) open.erase(found);
    if (start != nullptr && (op.is<PauseOp>() || op.kind() == start->draft->op.kind())) {
      join(*start, entry);
      --unpaired;
    } else {
      ++omissions.completions_without_start;
      op.make_idle();
    }
  }
  if (unpaired == 0) return;
  for (const Entry& entry : entries) {
    Op& op = entry.draft->op;
    if (op.completion != Completion::kNever || !is_known_at_completion(op)) continue;
    if (!entry.draft->left_out) ++omissions.starts_without_completion;
    op.make_idle();
  }
}

// Returns whether the program ignored what a probe found: it probed with MPI_ANY_SOURCE, and its
// next receive, also with MPI_ANY_SOURCE, got another sender's message. Such a probe only waited
// for any message.
bool is_ignored(const Draft& probe, const Op& next) {
  const auto* asked = probe.op.as<ReceiveOp>();
  const auto* taken = next.as<ReceiveOp>();
  return probe.request == 0 && taken != nullptr && taken->wildcard != Wildcard::kNone &&
         taken->wildcard == asked->wildcard && taken->communicator == asked->communicator &&
         taken->peer != asked->peer;
}

// Gives each probe with no recorded result the message of the blocking receive right after it.
// Drops the probe if there is no such receive, or if the program ignored its result.
void name_probes(Drafts& drafts) {
  for (auto probe = drafts.begin(); probe != drafts.end(); ++probe) {
    if (probe->role != Role::kProbes) continue;
    const auto next = std::next(probe);
    const bool has_next = next != drafts.end();
    if (probe->op.as<ReceiveOp>()->peer != kNoRank) {
      if (has_next && is_ignored(*probe, next->op)) probe->op.make_idle();
    } else if (has_next && next->role == Role::kWhole && next->op.is<ReceiveOp>()) {
      probe->op.payload = next->op.payload;
    } else {
      probe->op.make_idle();
    }
  }
}

// For each probe that is kept: its draft, its envelope, and the receive of the message it found.
using Probed = std::vector<std::tuple<Draft*, ReceiveOp, const Draft*>>;

// A message that is still to be received, and the probe that waited for it.
struct Found {
  const Entry* probe;
  ReceiveOp asked;
  bool is_matched;
};

// Notes the message that a probe found. Repeated probes find the same message until a matched probe
// (MPI_Mprobe) removes it.
void note_probe(std::deque<Found>& messages, const Entry& probe) {
  const bool matches = probe.draft->request != 0;
  const Found found{&probe, *probe.draft->op.as<ReceiveOp>(), matches};
  if (messages.empty() || messages.back().is_matched) {
    messages.push_back(found);
  } else if (matches) {
    if (messages.back().probe->thread != probe.thread) messages.back() = found;
    messages.back().is_matched = true;
  }
}

Probed pair_probes(const std::vector<Entry>& entries, Rank rank) {
  Probed probed;
  std::map<Channel, std::deque<Found>> probes;
  InterruptPoll poll;
  for (const Entry& entry : entries) {
    poll();
    Draft& draft = *entry.draft;
    if (!draft.op.is<ReceiveOp>() || (probes.empty() && draft.role != Role::kProbes)) {
      continue;
    }
    const Channel channel = channel_of(draft.op, rank);
    const auto found = probes.find(channel);
    if (draft.role == Role::kProbes) {
      note_probe(probes[channel], entry);
      draft.op.make_idle();
    } else if (found != probes.end()) {
      const Entry& probe = *found->second.front().probe;
      // A probe is kept only if its own thread receives the message. Another thread could run ahead
      // in the replay and take the message before the probe sees it.
      const bool is_kept =
          probe.thread == entry.thread && !probe.draft->left_out && !draft.left_out;
      if (is_kept && draft.role != Role::kSkips)
        probed.emplace_back(probe.draft, found->second.front().asked, &draft);
      found->second.pop_front();
      if (found->second.empty() || draft.role == Role::kSkips) probes.erase(found);
    }
  }
  return probed;
}

// Assigns sequence numbers to messages and collectives. MPI messages do not overtake each other, so
// the nth send on a channel matches the nth receive.
Surplus assign_sequences(const std::vector<Entry>& entries, Rank rank) {
  // Messages are counted by side and channel, and collectives by communicator.
  std::array<Remembered<Channel, uint32_t>, 2> messages;
  std::map<uint32_t, uint32_t> collectives;
  InterruptPoll poll;
  for (const Entry& entry : entries) {
    poll();
    Op& op = entry.draft->op;
    const auto number = [&](uint32_t& sequence, uint32_t& count) {
      const bool skips = entry.draft->role == Role::kSkips;
      sequence =
          std::exchange(count, count + (skips ? static_cast<uint32_t>(entry.draft->request) : 1));
      if (skips) op.make_idle();
    };
    if (auto* message = op.as<MessageOp>()) {
      auto& side = messages[op.is<SendOp>() ? kSender : kReceiver];
      number(message->sequence, side(channel_of(op, rank), [] { return 0U; }));
    } else if (auto* collective = op.as<CollectiveOp>()) {
      number(collective->sequence, collectives[collective->communicator]);
    }
  }
  Surplus surplus;
  for (const auto& [channel, count] : messages[kSender].all()) surplus.emplace_back(channel, count);
  for (const auto& [channel, count] : messages[kReceiver].all())
    surplus.emplace_back(channel, -int64_t{count});
  return surplus;
}

void drop_what_is_left_out(std::vector<Entry>& entries) {
  for (Entry& entry : entries) {
    Op& op = entry.draft->op;
    // An unlock is kept even outside the selection, since its lock may have been taken inside.
    const bool unlocks = op.is<LockOp>() && releases(op.as<LockOp>()->step);
    if (entry.draft->left_out && !unlocks) {
      drop(entry);
    } else if (entry.completion != nullptr && entry.completion->left_out) {
      op.completion = Completion::kNever;
      entry.completion = nullptr;
    }
  }
}

void assign_slots(const std::vector<Entry>& entries, size_t threads) {
  std::vector<Pool<char>> slots(threads);
  uint32_t shared = 0;
  for (const Entry& entry : entries) {
    Op& op = entry.draft->op;
    const bool own = op.completion == Completion::kInThread;
    if (entry.completion != nullptr) {
      op.slot = entry.completion->op.slot = own ? slots[entry.thread].take() : shared++;
    } else if (op.is<WaitOp>() && own) {
      slots[entry.thread].give_back(op.slot);
    }
  }
}

}  // namespace

Surplus resolve(std::span<DraftThread> threads, Omissions& omissions) {
  const Rank rank = threads.front().thread.rank;
  // A rank's drafts are often larger than the caches, so one pass saves those that have no work.
  bool has_probes = false;
  bool is_cut = false;
  for (const DraftThread& thread : threads) {
    for (const Draft& draft : thread.drafts) {
      has_probes |= draft.role == Role::kProbes;
      is_cut |= draft.left_out;
    }
  }
  for (DraftThread& thread : threads) {
    if (has_probes) name_probes(thread.drafts);
  }
  std::vector<Entry> entries = in_posting_order(threads);
  pair_requests(entries, omissions);
  const Probed probed = has_probes ? pair_probes(entries, rank) : Probed{};
  Surplus surplus = assign_sequences(entries, rank);
  for (auto [probe, asked, receive] : probed) {
    asked.is_probe = true;
    asked.sequence = receive->op.as<ReceiveOp>()->sequence;
    probe->op.payload = asked;
  }
  check_interrupt();
  if (is_cut) drop_what_is_left_out(entries);
  assign_slots(entries, threads.size());
  return surplus;
}

}  // namespace foretrace
