#include "replay/sources/epochs.h"

namespace foretrace {

using Role = Draft::Role;
using Detail = CallClass::Detail;

void Epochs::access(const Window& window, uint64_t peer, Bytes sent, Bytes fetched,
                    uint64_t batch) {
  if (std::max(sent, fetched) > kLargestMessage) fail("an access exceeds the limit of 2^48 bytes");
  const Rank target = window.rank_of_peer(peer);
  Batch& pending = batches_[{window.index, batch}];
  pending.target = target;
  pending.requests.push_back(next_request_);
  timeline_.add({.kind = OpKind::kAccess, .peer = target, .bytes = sent, .fetched = fetched},
                Role::kStarts, next_request_++);
  timeline_.add({.kind = OpKind::kAcknowledge}, Role::kStarts, next_request_++);
}

Epochs::Batches::iterator Epochs::finish(Batches::iterator batch) {
  for (const uint64_t request : batch->second.requests) {
    timeline_.add({.kind = OpKind::kAcknowledge}, Role::kCompletes, request + 1);
  }
  return batches_.erase(batch);
}

void Epochs::complete(const Window& window, uint64_t batch, bool at_target) {
  const auto found = batches_.find({window.index, batch});
  if (found == batches_.end()) return;
  if (at_target) {
    finish(found);
    return;
  }
  Batch& pending = found->second;
  while (pending.complete_here < pending.requests.size()) {
    timeline_.add({.kind = OpKind::kAccess}, Role::kCompletes,
                  pending.requests[pending.complete_here++]);
  }
}

void Epochs::finish_all(const Window& window, std::optional<Rank> target) {
  auto batch = batches_.lower_bound({window.index, 0});
  while (batch != batches_.end() && batch->first.first == window.index) {
    batch = !target || batch->second.target == target ? finish(batch) : std::next(batch);
  }
  timeline_.wait_here();
}

void Epochs::collective(const Window& window, Collective kind) {
  finish_all(window, std::nullopt);
  timeline_.add(window.collective(kind));
}

void Epochs::with_group(const Window& window, Detail step, std::span<const Rank> group) {
  if (step == Detail::kComplete) finish_all(window, std::nullopt);
  const bool sends = step == Detail::kPost || step == Detail::kComplete;
  timeline_.add({});
  for (const Rank peer : group) {
    timeline_.add({.kind = sends ? OpKind::kSend : OpKind::kReceive,
                   .is_control = true,
                   .mode = SendMode::kBuffered,
                   .communicator = window.index,
                   .peer = peer,
                   .tag = step == Detail::kPost || step == Detail::kStart ? 0U : 1U});
  }
}

void Epochs::lock(const Window& window, std::optional<uint64_t> peer, bool exclusive) {
  const LockStep of_one = exclusive ? LockStep::kExclusive : LockStep::kShared;
  timeline_.add({.kind = OpKind::kLock,
                 .lock = peer ? of_one : LockStep::kAll,
                 .communicator = window.index,
                 .peer = window.rank_of_peer(peer.value_or(0))});
}

void Epochs::unlock(const Window& window, std::optional<uint64_t> peer) {
  const auto target = peer ? std::optional(window.rank_of_peer(*peer)) : std::nullopt;
  finish_all(window, target);
  timeline_.add({.kind = OpKind::kLock,
                 .lock = peer ? LockStep::kRelease : LockStep::kReleaseAll,
                 .communicator = window.index,
                 .peer = window.rank_of_peer(peer.value_or(0))});
}

uint64_t Epochs::unfinished() const {
  uint64_t count = 0;
  for (const auto& [key, batch] : batches_) count += batch.requests.size() - batch.complete_here;
  return count;
}

}  // namespace foretrace
