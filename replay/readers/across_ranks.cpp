#include "replay/readers/across_ranks.h"

#include <utility>

namespace foretrace {
namespace {

bool is_file_call(const Op& op) {
  return op.kind == OpKind::kCollective && op.collective == Collective::kFile;
}

}  // namespace

void AcrossRanks::note(const Draft& draft, Rank rank) {
  const Op& op = draft.op;
  if (const Draft* call = std::exchange(open_file_call_, is_file_call(op) ? &draft : nullptr)) {
    FileCall& all = files_[instance(call->op)];
    all.last_entered = std::max(all.last_entered, call->at);
    all.first_left = std::min(all.first_left, draft.at);
    // The pause is already without the wait for a core, which must not be taken off twice.
    all.entered[rank] = draft.at - op.pause;
  }
  if (!may_be_cut_ || op.is_probe) return;
  if (op.kind == OpKind::kCollective) ++present_[instance(op)];
  if (op.kind != OpKind::kSend && op.kind != OpKind::kReceive) return;
  Ranges& ranges = (op.kind == OpKind::kSend ? sends_ : receives_)[channel_of(op, rank)];
  const bool extends = !ranges.empty() && ranges.rbegin()->second == op.sequence;
  (extends ? ranges.rbegin()->second : ranges[op.sequence]) = op.sequence + 1;
}

bool AcrossRanks::has_partners(const Op& op, Rank rank, size_t members) {
  if (op.kind == OpKind::kCollective) return present_[instance(op)] >= members;
  if (op.kind != OpKind::kSend && op.kind != OpKind::kReceive) return true;
  const Ranges& ranges = (op.kind == OpKind::kSend ? receives_ : sends_)[channel_of(op, rank)];
  const auto next = ranges.upper_bound(op.sequence);
  return next != ranges.begin() && op.sequence < std::prev(next)->second;
}

bool AcrossRanks::settle(Op& op, Rank rank, size_t members) {
  if (op.kind == OpKind::kPause) op.pause -= std::min(op.pause, waited_for_others_);
  waited_for_others_ = {};
  const bool is_cut_through = is_cut_ && !has_partners(op, rank, members);
  bool stays = !is_cut_through;
  if (stays && is_file_call(op)) {
    // A rank that left before another had entered shows that they did not wait for each other.
    FileCall& all = files_[instance(op)];
    stays = all.last_entered <= all.first_left && all.entered.size() >= members;
    if (stays) waited_for_others_ = std::max(all.last_entered - all.entered[rank], Time{});
  }
  if (!stays) {
    op.kind = OpKind::kPause;
    op.pause = {};
  }
  return is_cut_through && !op.is_probe;
}

}  // namespace foretrace
