// A reader in which calls that no model covers take no time, in place of their measured time.
#pragma once

#include <cstdint>

#include "replay/ops/op_reader.h"

namespace foretrace {

enum class KeptTimes : uint8_t { kAll, kOfFiles, kNone };

class Unmeasured final : public OpTransform {
 public:
  Unmeasured(OpReader& inner, KeptTimes kept) : OpTransform(inner), kept_(kept) {}

  bool next(uint32_t thread, Op& op) override {
    if (!inner_.next(thread, op)) return false;
    auto* pause = op.as<PauseOp>();
    if (pause != nullptr && (kept_ == KeptTimes::kNone || !op.is<FileOp>())) pause->duration = {};
    return true;
  }

 private:
  KeptTimes kept_;
};

}  // namespace foretrace
