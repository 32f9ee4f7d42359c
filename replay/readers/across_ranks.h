// Corrects operations in a second pass, with facts that are known only once all ranks are read.
//
// A message or collective that crosses the edge of the selected part of the run is left out on all
// its ranks. A collective MPI-IO call keeps its measured time, less its wait for late ranks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <utility>

#include "replay/readers/resolve.h"

namespace foretrace {

inline bool is_file_call(const Op& op) {
  return op.is<CollectiveOp>() && op.as<CollectiveOp>()->collective == Collective::kFile;
}

inline uint64_t instance(const Op& op) { return op.as<CollectiveOp>()->instance(); }

class AcrossRanks {
 public:
  explicit AcrossRanks(bool may_be_cut) : may_be_cut_(may_be_cut) {}

  // Notes an operation in the first pass. The draft that follows a kFile collective must be the
  // pause of the same call.
  [[gnu::always_inline]] void note(const Draft& draft, Rank rank) {
    if (may_be_cut_ || open_file_call_ != nullptr || is_file_call(draft.op)) keep(draft, rank);
  }

  void note_cut() { is_cut_ = true; }
  [[nodiscard]] bool is_cut() const { return is_cut_; }
  [[nodiscard]] bool needs_second_pass() const { return is_cut_ || !files_.empty(); }

  // Corrects an operation in the second pass, which visits each thread's operations in order.
  // Returns true if the operation was dropped because a partner lies outside the selection.
  bool settle(Op& op, Rank rank, size_t members) {
    if (auto* pause = op.as<PauseOp>())
      pause->duration -= std::min(pause->duration, waited_for_others_);
    waited_for_others_ = {};
    const bool is_cut_through = is_cut_ && !has_partners(op, rank, members);
    bool stays = !is_cut_through;
    if (stays && is_file_call(op)) {
      // If one rank left the call before another entered it, the ranks did not wait for each other.
      FileCall& all = files_[instance(op)];
      stays = all.last_entered <= all.first_left && all.entered.size() >= members;
      if (stays) waited_for_others_ = std::max(all.last_entered - all.entered[rank], Time{});
    }
    const bool is_probe = op.is_probe();
    if (!stays) op.payload = PauseOp{};
    return is_cut_through && !is_probe;
  }

 private:
  // Maps the first sequence number of each range to the number after its last.
  using Ranges = std::map<uint32_t, uint32_t>;
  struct FileCall {
    Time last_entered = Time::min();
    Time first_left = kNever;
    std::unordered_map<Rank, Time> entered;
  };

  void keep(const Draft& draft, Rank rank) {
    const Op& op = draft.op;
    if (const Draft* call = std::exchange(open_file_call_, is_file_call(op) ? &draft : nullptr)) {
      FileCall& all = files_[instance(call->op)];
      all.last_entered = std::max(all.last_entered, call->at);
      all.first_left = std::min(all.first_left, draft.at);
      // The wait for a core was already subtracted from the pause, so the entry time is derived
      // from the pause. Otherwise that wait would be subtracted twice.
      all.entered[rank] = draft.at - (op.is<PauseOp>() ? op.as<PauseOp>()->duration : Time{});
    }
    if (!may_be_cut_ || op.is_probe()) return;
    if (op.is<CollectiveOp>()) ++present_[instance(op)];
    const auto* message = op.as<MessageOp>();
    if (message == nullptr) return;
    Ranges& ranges = (op.is<SendOp>() ? sends_ : receives_)[channel_of(op, rank)];
    const bool extends = !ranges.empty() && ranges.rbegin()->second == message->sequence;
    (extends ? ranges.rbegin()->second : ranges[message->sequence]) = message->sequence + 1;
  }

  [[nodiscard]] bool has_partners(const Op& op, Rank rank, size_t members) {
    if (op.is<CollectiveOp>()) return present_[instance(op)] >= members;
    const auto* message = op.as<MessageOp>();
    if (message == nullptr) return true;
    const Ranges& ranges = (op.is<SendOp>() ? receives_ : sends_)[channel_of(op, rank)];
    const auto next = ranges.upper_bound(message->sequence);
    return next != ranges.begin() && message->sequence < std::prev(next)->second;
  }

  bool may_be_cut_;
  bool is_cut_ = false;
  std::map<Channel, Ranges> sends_, receives_;
  std::unordered_map<uint64_t, size_t> present_;
  std::unordered_map<uint64_t, FileCall> files_;
  const Draft* open_file_call_ = nullptr;
  Time waited_for_others_{};
};

}  // namespace foretrace
