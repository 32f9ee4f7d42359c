#include "replay/readers/resolve.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replay/support/interrupt.h"
#include "replay/support/pool.h"

namespace foretrace {
namespace {

using Role = Draft::Role;

struct Entry {
  Draft* draft;
  size_t thread;
  Draft* completion = nullptr;
};

// Threads of a rank share a clock, so timestamps do order them.
std::vector<Entry> in_posting_order(std::span<DraftStream> threads) {
  std::vector<Entry> entries;
  entries.reserve(threads.front().drafts.size());
  for (size_t thread = 0; thread < threads.size(); ++thread) {
    for (Draft& draft : threads[thread].drafts) entries.push_back({&draft, thread});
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

void drop(Op& op) {
  op.kind = OpKind::kPause;
  op.completion = Completion::kInCall;
  op.pause = {};
  op.is_file = false;
  op.buffer = BufferStep::kNone;
}

void drop(Entry& entry) {
  drop(entry.draft->op);
  if (entry.completion != nullptr) drop(std::exchange(entry.completion, nullptr)->op);
}

bool is_known_at_completion(const Op& op) {
  return op.kind == OpKind::kReceive || op.kind == OpKind::kCollective;
}

void take_envelope(Op& start, const Op& completion) {
  start.collective = completion.collective;
  start.communicator = completion.communicator;
  start.peer = completion.peer;
  start.tag = completion.tag;
  start.wildcard = completion.wildcard;
  start.position = completion.position;
  start.bytes = completion.bytes;
  start.fetched = completion.fetched;
  start.is_in_place = completion.is_in_place;
  start.reduction = completion.reduction;
  start.has_peers = completion.has_peers;
  start.peers = completion.peers;
}

void join(Entry& start, const Entry& end) {
  Op& started = start.draft->op;
  Op& ended = end.draft->op;
  if (ended.kind == OpKind::kPause && started.buffer != BufferStep::kFlush) {
    drop(started);
    return;
  }
  if (is_known_at_completion(started)) take_envelope(started, ended);
  started.completion = start.thread == end.thread ? Completion::kInStream : Completion::kInRank;
  ended.completion = started.completion;
  ended.kind = OpKind::kWait;
  start.completion = end.draft;
}

void pair_requests(std::vector<Entry>& entries, Omissions& omissions) {
  std::unordered_map<uint64_t, Entry*> open;
  InterruptPoll poll;
  for (Entry& entry : entries) {
    poll();
    Op& op = entry.draft->op;
    if (entry.draft->role == Role::kStarts) {
      op.completion = Completion::kNever;
      open[entry.draft->request] = &entry;
    } else if (entry.draft->role == Role::kCompletes) {
      const auto start = open.extract(entry.draft->request);
      if (start && (op.kind == OpKind::kPause || op.kind == start.mapped()->draft->op.kind)) {
        join(*start.mapped(), entry);
      } else {
        ++omissions.completions_without_start;
        drop(op);
      }
    }
  }
  for (const Entry& entry : entries) {
    Op& op = entry.draft->op;
    if (op.completion != Completion::kNever || !is_known_at_completion(op)) continue;
    if (!entry.draft->left_out) ++omissions.starts_without_completion;
    drop(op);
  }
}

// A probe from any source only waits for some message if the program then takes one from any
// source again. Where that was another sender's, what the probe found is of no account.
bool is_ignored(const Draft& probe, const Op& next) {
  return probe.request == 0 && next.kind == OpKind::kReceive && next.wildcard != Wildcard::kNone &&
         next.wildcard == probe.op.wildcard && next.communicator == probe.op.communicator &&
         next.peer != probe.op.peer;
}

// A probe that does not say what it found has waited for the blocking receive right after it.
void name_probes(Drafts& drafts) {
  for (auto probe = drafts.begin(); probe != drafts.end(); ++probe) {
    if (probe->role != Role::kProbes) continue;
    const auto next = std::next(probe);
    const bool has_next = next != drafts.end();
    if (probe->op.peer != kNoRank) {
      if (has_next && is_ignored(*probe, next->op)) drop(probe->op);
    } else if (has_next && next->role == Role::kWhole && next->op.kind == OpKind::kReceive) {
      take_envelope(probe->op, next->op);
    } else {
      drop(probe->op);
    }
  }
}

// Each probe that is kept, and the receive of the message that it found.
using Probed = std::vector<std::pair<Draft*, const Draft*>>;

// A message that is still to be received, and the probe that waited for it.
struct Found {
  const Entry* probe;
  bool is_matched;
};

// Probes find the same message again and again, until a matched probe takes it away.
void note_probe(std::deque<Found>& messages, const Entry& probe) {
  const bool matches = probe.draft->request != 0;
  if (messages.empty() || messages.back().is_matched) {
    messages.push_back({&probe, matches});
  } else if (matches) {
    const Entry* first = messages.back().probe;
    messages.back() = {first->thread == probe.thread ? first : &probe, true};
  }
}

Probed pair_probes(const std::vector<Entry>& entries, Rank rank) {
  Probed probed;
  std::map<Channel, std::deque<Found>> probes;
  InterruptPoll poll;
  for (const Entry& entry : entries) {
    poll();
    Draft& draft = *entry.draft;
    if (draft.op.kind != OpKind::kReceive || (probes.empty() && draft.role != Role::kProbes)) {
      continue;
    }
    const Channel channel = channel_of(draft.op, rank);
    const auto found = probes.find(channel);
    if (draft.role == Role::kProbes) {
      note_probe(probes[channel], entry);
      drop(draft.op);
    } else if (found != probes.end()) {
      const Entry& probe = *found->second.front().probe;
      // Another thread could run ahead in the replay, and take the message first.
      const bool is_kept =
          probe.thread == entry.thread && !probe.draft->left_out && !draft.left_out;
      if (is_kept && draft.role != Role::kSkips) probed.emplace_back(probe.draft, &draft);
      found->second.pop_front();
      if (found->second.empty() || draft.role == Role::kSkips) probes.erase(found);
    }
  }
  return probed;
}

// MPI does not let messages overtake: the nth send on a channel meets its nth receive.
void assign_sequences(const std::vector<Entry>& entries, Rank rank,
                      std::map<Channel, int64_t>& surplus) {
  std::map<std::array<uint32_t, 4>, uint32_t> counts;
  InterruptPoll poll;
  for (const Entry& entry : entries) {
    poll();
    Op& op = entry.draft->op;
    const bool is_message = op.kind == OpKind::kSend || op.kind == OpKind::kReceive;
    if (!is_message && op.kind != OpKind::kCollective) continue;
    uint32_t& count = counts[{is_message ? op.peer : 0, is_message ? op.tag : 0,
                              static_cast<uint32_t>(op.kind), op.communicator}];
    const bool skips = entry.draft->role == Role::kSkips;
    op.sequence = count;
    count += skips ? static_cast<uint32_t>(entry.draft->request) : 1;
    if (skips) drop(op);
  }
  for (const auto& [key, count] : counts) {
    const Op op{
        .kind = static_cast<OpKind>(key[2]), .communicator = key[3], .peer = key[0], .tag = key[1]};
    if (op.kind == OpKind::kCollective) continue;
    const auto entry = surplus.try_emplace(channel_of(op, rank)).first;
    entry->second += op.kind == OpKind::kSend ? int64_t{count} : -int64_t{count};
    if (entry->second == 0) surplus.erase(entry);
  }
}

void drop_what_is_left_out(std::vector<Entry>& entries) {
  for (Entry& entry : entries) {
    Op& op = entry.draft->op;
    // A lock that was taken inside must still be given back.
    const bool unlocks = op.kind == OpKind::kLock && releases(op.lock);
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
    const bool own = op.completion == Completion::kInStream;
    if (entry.completion != nullptr) {
      op.slot = entry.completion->op.slot = own ? slots[entry.thread].take() : shared++;
    } else if (op.kind == OpKind::kWait && own) {
      slots[entry.thread].give_back(op.slot);
    }
  }
}

}  // namespace

void resolve(std::span<DraftStream> threads, Omissions& omissions,
             std::map<Channel, int64_t>& surplus) {
  const Rank rank = threads.front().stream.rank;
  for (DraftStream& thread : threads) name_probes(thread.drafts);
  std::vector<Entry> entries = in_posting_order(threads);
  pair_requests(entries, omissions);
  const Probed probed = pair_probes(entries, rank);
  assign_sequences(entries, rank, surplus);
  for (const auto& [probe, receive] : probed) {
    probe->op.kind = OpKind::kReceive;
    probe->op.is_probe = true;
    probe->op.sequence = receive->op.sequence;
  }
  check_interrupt();
  drop_what_is_left_out(entries);
  assign_slots(entries, threads.size());
}

}  // namespace foretrace
