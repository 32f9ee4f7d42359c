// The operations of a replay that is over, in step with its history.
#pragma once

#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replay/history/outcome.h"
#include "replay/ops/op_file.h"

namespace foretrace::choices {

class AsReplayed final : public SourceWrapper {
 public:
  AsReplayed(std::unique_ptr<Source> recorded, const Outcome& outcome)
      : SourceWrapper(*recorded), recorded_(std::move(recorded)) {
    for (const auto& [stream, ops] : outcome.reordered) cursors_.emplace(stream, ops.bytes());
  }

  bool next(uint32_t stream, Op& op) override {
    const auto own = cursors_.find(stream);
    return own != cursors_.end() ? unpack(own->second, op, peers_) : inner_.next(stream, op);
  }

 private:
  std::unique_ptr<Source> recorded_;
  std::unordered_map<uint32_t, Unpacker> cursors_;
  std::vector<PeerBytes> peers_;
};

}  // namespace foretrace::choices
