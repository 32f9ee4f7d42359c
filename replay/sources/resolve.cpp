#include "replay/sources/resolve.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <vector>

#include "replay/core/pool.h"

namespace foretrace {
namespace {

struct Entry {
  Draft* draft;
  size_t thread;
  Draft* completion = nullptr;
};

// Threads of a rank share a clock, so timestamps do order them.
std::vector<Entry> in_posting_order(std::span<DraftStream> threads) {
  std::vector<Entry> entries;
  for (size_t thread = 0; thread < threads.size(); ++thread) {
    for (Draft& draft : threads[thread].drafts) entries.push_back({&draft, thread});
  }
  if (threads.size() > 1) {
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return entry.draft->at; });
  }
  return entries;
}

void drop(Op& op) {
  op.kind = OpKind::kPause;
  op.completion = Completion::kInCall;
}

void take_envelope(Op& start, const Op& completion) {
  start.collective = completion.collective;
  start.communicator = completion.communicator;
  start.peer = completion.peer;
  start.tag = completion.tag;
  start.position = completion.position;
  start.bytes = completion.bytes;
}

void join(Entry& start, const Entry& end) {
  Op& started = start.draft->op;
  Op& ended = end.draft->op;
  if (ended.kind == OpKind::kPause) {
    drop(started);
    return;
  }
  if (started.kind != OpKind::kSend) take_envelope(started, ended);
  started.completion = start.thread == end.thread ? Completion::kInStream : Completion::kInRank;
  ended.completion = started.completion;
  ended.kind = OpKind::kWait;
  start.completion = end.draft;
}

void pair_requests(std::vector<Entry>& entries, Omissions& omissions) {
  std::unordered_map<uint64_t, Entry*> open;
  for (Entry& entry : entries) {
    Op& op = entry.draft->op;
    if (entry.draft->role == Draft::Role::kStarts) {
      op.completion = Completion::kNever;
      open[entry.draft->request] = &entry;
    } else if (entry.draft->role == Draft::Role::kCompletes) {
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
    if (op.completion != Completion::kNever || op.kind == OpKind::kSend) continue;
    ++omissions.starts_without_completion;
    drop(op);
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

// MPI does not let messages overtake: the nth send on a channel meets its nth receive.
void assign_sequences(const std::vector<Entry>& entries) {
  std::map<std::array<uint32_t, 4>, uint32_t> counts;
  for (const Entry& entry : entries) {
    Op& op = entry.draft->op;
    const auto kind = static_cast<uint32_t>(op.kind);
    if (op.kind == OpKind::kSend || op.kind == OpKind::kReceive) {
      op.sequence = counts[{op.peer, op.tag, kind, op.communicator}]++;
    } else if (op.kind == OpKind::kCollective) {
      op.sequence = counts[{0, 0, kind, op.communicator}]++;
    }
  }
}

}  // namespace

void resolve(std::span<DraftStream> threads, Omissions& omissions) {
  std::vector<Entry> entries = in_posting_order(threads);
  pair_requests(entries, omissions);
  assign_slots(entries, threads.size());
  assign_sequences(entries);
}

}  // namespace foretrace
