// A reader for what-if replays, which changes the send mode of the messages of chosen calls.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "replay/ops/op_reader.h"

namespace foretrace {

class WithSendModes final : public OpTransform {
 public:
  // `modes` has an entry for each call. The entry kStandard leaves that call unchanged.
  WithSendModes(OpReader& inner, std::span<const SendMode> modes)
      : OpTransform(inner), modes_(modes), current_(inner.threads().size()) {}

  bool next(uint32_t thread, Op& op) override {
    if (!inner_.next(thread, op)) return false;
    SendMode& mode = current_[thread].mode;
    if (op.starts_call) mode = mode_of(current_[thread], op);
    if (mode == SendMode::kStandard) return true;
    if (auto* send = op.as<SendOp>()) send->mode = mode;
    if (auto* collective = op.as<CollectiveOp>()) collective->mode = mode;
    return true;
  }

 private:
  struct Run {
    Time last{};  // the thread's compute time at the latest call
    unsigned joined = 0;
  };
  struct Own {
    SendMode mode = SendMode::kStandard;
    Time computed{};
    std::map<std::pair<uint32_t, Rank>, Run> runs;  // by call and receiver
  };

  // With kCombined, every second call to one receiver is free, as if it had joined the call before.
  // Up to 16 calls are joined if next to no work lies between them.
  SendMode mode_of(Own& own, const Op& op) const {
    constexpr unsigned kMostJoined = 16;
    constexpr double kNoWorkS = 2e-6;
    own.computed += op.compute.time;
    if (modes_[op.call] != SendMode::kCombined) return modes_[op.call];
    const auto* send = op.as<SendOp>();
    Run& run = own.runs[{op.call, send != nullptr ? send->peer : kNoRank}];
    const bool is_burst =
        to_seconds(own.computed - std::exchange(run.last, own.computed)) < kNoWorkS;
    const bool joins = run.joined > 0 && run.joined < (is_burst ? kMostJoined : 2);
    run.joined = joins ? run.joined + 1 : 1;
    return joins ? SendMode::kFree : SendMode::kStandard;
  }

  std::span<const SendMode> modes_;
  std::vector<Own> current_;
};

}  // namespace foretrace
