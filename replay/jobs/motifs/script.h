// The MPI calls of one rank in one step of a motif. A send matches the receive that has the same
// tag in the same step.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "replay/ops/op.h"
#include "replay/support/hashing.h"
#include "replay/support/small_vector.h"

namespace foretrace {

// How a FileOp accesses its file, for running it on a real machine.
enum FileWay : uint8_t { kThroughMpi = 1, kOneFile = 2, kCollectively = 4, kReading = 8 };

class Script {
 public:
  enum Call : uint8_t {
    kCompute,
    kSend,
    kRecv,
    kIsend,
    kIrecv,
    kWaitall,
    kCollective,
    kFile,
    kCalls
  };

  struct Work {
    Time mean;
    Time deviation{};
    Time interruption{};
    double interruptions = 0;  // their mean number in this work
  };
  struct Step {
    Rank rank = 0;
    uint32_t first_call = 0;
    uint32_t sequence = 0;
    uint64_t seed = 0;
  };

  void begin(Step step) {
    lines_.clear();
    step_ = step;
  }

  // A step may call this only once.
  void compute(Work work) {
    work_ = work;
    if (work.mean > Time{}) lines_.push_back({kCompute, OpKind::kPause});
  }
  void send(Rank to, Bytes bytes) { lines_.push_back({kSend, OpKind::kSend, to, bytes}); }
  void receive(Rank from) { lines_.push_back({kRecv, OpKind::kReceive, from}); }
  void start_send(uint32_t slot, Rank to, Bytes bytes, uint32_t tag = 0) {
    lines_.push_back({kIsend, OpKind::kSend, to, bytes, slot, tag});
  }
  void start_receive(uint32_t slot, Rank from, uint32_t tag = 0) {
    lines_.push_back({kIrecv, OpKind::kReceive, from, 0, slot, tag});
  }
  void wait(uint32_t first_slot, uint32_t slots) {
    for (uint32_t nth = 0; nth < slots; ++nth) {
      lines_.push_back(
          {kWaitall, OpKind::kWait, 0, 0, first_slot + nth, 0, nth == 0, nth + 1 == slots});
    }
  }
  // `peers` must outlast the step.
  void collective(Collective kind, Bytes block, std::span<const PeerBytes> peers = {}) {
    peers_ = peers;
    collective_ = kind;
    lines_.push_back({kCollective, OpKind::kCollective, 0, block});
  }

  // In a collective file access, the ranks first wait for each other.
  void use_file(Bytes bytes, uint32_t way) {
    collective_ = Collective::kFile;
    peers_ = {};
    const bool collectively = (way & kCollectively) != 0;
    if (collectively) lines_.push_back({kFile, OpKind::kCollective});
    lines_.push_back({kFile, OpKind::kFile, 0, bytes, 0, way, !collectively});
  }

  [[nodiscard]] uint32_t size() const { return lines_.size(); }

  void read(uint32_t nth, Op& op) const {
    const Line& line = lines_[nth];
    const bool has_slot = line.call >= kIsend && line.call <= kWaitall;
    op.starts_call = line.starts_call;
    op.blocks = line.blocks;
    op.completion = has_slot ? Completion::kInThread : Completion::kInCall;
    op.nondeterminism = Nondeterminism::kNone;
    op.slot = line.slot;
    op.call = step_.first_call + line.call;
    op.polls = 0;
    op.compute = {};
    if (line.call == kCompute) op.compute.time = draw() + interrupted();
    // Copying a payload that was just written field by field would stall the processor.
    const auto address = [&](MessageOp& message) {
      message.peer = line.peer;
      message.tag = line.tag;
      message.sequence = step_.sequence;
    };
    if (line.kind == OpKind::kWait) {
      op.payload.emplace<WaitOp>();
    } else if (line.kind == OpKind::kSend) {
      auto& send = op.payload.emplace<SendOp>();
      address(send);
      send.bytes = line.bytes;
    } else if (line.kind == OpKind::kReceive) {
      address(op.payload.emplace<ReceiveOp>());
    } else if (line.kind == OpKind::kCollective) {
      op.payload =
          CollectiveOp{.collective = collective_,
                       .reduction = collective_ == Collective::kAllreduce ? Reduction::kNarrow
                                                                          : Reduction::kBuiltIn,
                       .has_peers = !peers_.empty(),
                       .sequence = step_.sequence,
                       .position = step_.rank,
                       .bytes = line.bytes,
                       .peers = peers_};
    } else if (line.kind == OpKind::kFile) {
      const Bytes read = (line.tag & kReading) != 0 ? line.bytes : 0;
      op.payload = FileOp{{}, line.bytes - read, read, line.tag};
    } else {
      op.payload = PauseOp{};
    }
  }

 private:
  // A step is generated again whenever its rank resumes, so a line is kept far smaller than an Op.
  struct Line {
    Call call = kCompute;
    OpKind kind = OpKind::kPause;
    Rank peer = 0;
    Bytes bytes = 0;
    uint32_t slot = 0;
    uint32_t tag = 0;
    bool starts_call = true;
    bool blocks = true;
  };

  [[nodiscard]] uint64_t random() const {
    return mix(step_.seed, uint64_t{step_.rank} << 32 | step_.sequence);
  }

  // Draws a compute time. The sum of three uniform numbers is nearly normal, and stays within three
  // standard deviations.
  [[nodiscard]] Time draw() const {
    if (work_.deviation == Time{}) return work_.mean;
    constexpr uint64_t kMost = (1 << 21) - 1;
    const uint64_t bits = random();
    const auto sum =
        static_cast<double>((bits & kMost) + (bits >> 21 & kMost) + (bits >> 42 & kMost));
    return std::max(work_.mean + scaled(work_.deviation, sum * (2.0 / kMost) - 3), Time{});
  }

  // Draws the time lost to interruptions. Their number has a Poisson distribution.
  [[nodiscard]] Time interrupted() const {
    if (work_.interruptions == 0) return {};
    double count = 0;
    double chance = std::exp(-work_.interruptions);
    for (double left = to_share(mix(random(), 0)); left >= chance && chance > 0;) {
      left -= chance;
      chance *= work_.interruptions / ++count;
    }
    return scaled(work_.interruption, count);
  }

  Step step_;
  Work work_{};
  Collective collective_ = Collective::kBarrier;
  std::span<const PeerBytes> peers_;
  SmallVector<Line, 32> lines_;
};

}  // namespace foretrace
