#include "replay/ops/op_file.h"

#include <algorithm>

namespace foretrace {
namespace {

// The fields that follow an operation's first byte, for packing and unpacking alike.
[[gnu::always_inline]] inline void each_field(auto& op, bool is_unusual, auto& coder) {
  if (is_unusual)
    coder(op.accelerated, op.is_control, op.is_probe, op.is_file, op.chance, op.has_peers,
          op.is_in_place, op.polls, op.core_wait, op.load.permille, op.buffer);
  if (op.starts_call) coder(op.compute, op.call);
  if (op.completion >= Completion::kInStream) coder(op.slot);
  switch (op.kind) {
    case OpKind::kPause:
      coder(op.pause);
      if (op.is_file) coder(op.bytes, op.fetched);
      if (op.buffer != BufferStep::kNone) coder(op.communicator);
      break;
    case OpKind::kSend:
      coder(op.communicator, op.peer, op.tag, op.sequence, op.bytes, op.mode);
      break;
    case OpKind::kReceive:
      coder(op.communicator, op.peer, op.tag, op.sequence, op.wildcard);
      break;
    case OpKind::kCollective:
      coder(op.communicator, op.peer, op.sequence, op.position, op.bytes, op.collective,
            op.reduction);
      break;
    case OpKind::kAccess:
      coder(op.peer, op.bytes, op.fetched);
      break;
    case OpKind::kLock:
      coder(op.communicator, op.peer, op.lock);
      break;
    case OpKind::kWait:
    case OpKind::kAcknowledge:
      break;
  }
}

class OpFileSource final : public Source {
 public:
  OpFileSource(const CachedFile& file, const OpFileIndex& index) : index_(index) {
    for (const Extent extent : index.extents) cursors_.push_back(file.section(extent));
  }

  [[nodiscard]] Rank ranks() const override { return index_.summary.ranks; }
  [[nodiscard]] std::span<const Stream> streams() const override { return index_.streams; }
  [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const override {
    return index_.groups[index_.communicators[communicator].group];
  }
  [[nodiscard]] uint32_t first_side(uint32_t communicator) const override {
    return index_.communicators[communicator].first_side;
  }
  [[nodiscard]] const CallName& call(uint32_t call) const override { return index_.calls[call]; }

  bool next(uint32_t stream, Op& op) override { return unpack(cursors_[stream], op, peers_); }

 private:
  const OpFileIndex& index_;
  std::vector<Unpacker> cursors_;
  std::vector<PeerBytes> peers_;
};

}  // namespace

bool unpack(Unpacker& from, Op& op, std::vector<PeerBytes>& peers) {
  Unpacker cursor = from;
  if (cursor.at_end()) return false;
  unsigned head = 0;
  cursor(head);
  op.kind = static_cast<OpKind>(head & 7);
  op.completion = static_cast<Completion>(head >> 3 & 3);
  op.starts_call = (head >> 5 & 1) != 0;
  op.blocks = (head >> 6 & 1) != 0;
  op.accelerated = op.core_wait = {};
  op.load = {};
  op.polls = 0;
  op.chance = Chance::kNone;
  op.buffer = BufferStep::kNone;
  op.is_control = op.is_probe = op.is_file = op.has_peers = op.is_in_place = false;
  each_field(op, head >> 7 != 0, cursor);
  cursor.prefetch_ahead();
  from = cursor;
  if (op.has_peers) {
    from(peers);
    op.peers = peers;
  }
  return true;
}

void pack(const Op& op, Packer& out) {
  const bool is_unusual = op.accelerated != Time{} || op.is_control || op.is_probe || op.is_file ||
                          op.chance != Chance::kNone || op.has_peers || op.is_in_place ||
                          op.polls > 0 || op.core_wait != Time{} || op.load.permille > 0 ||
                          op.buffer != BufferStep::kNone;
  out(static_cast<unsigned>(op.kind) | static_cast<unsigned>(op.completion) << 3 |
      static_cast<unsigned>(op.starts_call) << 5 | static_cast<unsigned>(op.blocks) << 6 |
      static_cast<unsigned>(is_unusual) << 7);
  each_field(op, is_unusual, out);
  if (op.has_peers) out(std::vector(op.peers.begin(), op.peers.end()));
}

std::vector<Time> OpFile::measured_gaps(uint32_t stream) const {
  std::vector<Time> gaps;
  for (Unpacker cursor = measured(stream); !cursor.at_end();) {
    Time took{};
    cursor(gaps.emplace_back(), took);
  }
  return gaps;
}

void OpFile::copy_measured(uint32_t stream, Packer& out) const {
  Time step{};
  for (Unpacker cursor = measured(stream); !cursor.at_end(); out(step)) {
    cursor(step);
  }
}

std::unique_ptr<Source> OpFile::source() const {
  return std::make_unique<OpFileSource>(file_, index_);
}

}  // namespace foretrace
