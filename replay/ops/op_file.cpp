#include "replay/ops/op_file.h"

namespace foretrace {
namespace {

// A packed operation starts with a varint that holds its kind in the low four bits and these flags
// above them. Without kUnusual, the varint takes one byte.
enum Head : uint8_t {
  kStartsCall = 1 << 4,
  kBlocks = 1 << 5,
  kHasSlot = 1 << 6,
  kUnusual = 1 << 7
};

// Packs or unpacks, depending on `coder`, the header fields that follow the flags.
[[gnu::always_inline]] inline void code_header(auto& op, unsigned head, auto& coder) {
  auto& compute = op.compute;
  if ((head & kUnusual) != 0)
    coder(op.completion, op.nondeterminism, op.polls, compute.accelerated, compute.core_wait,
          compute.load.permille, compute.load.system_percent, compute.load.faults_per_ms,
          compute.pace_ns);
  if (op.starts_call) coder(compute.time, op.call);
  if (op.completion >= Completion::kInThread) coder(op.slot);
}

// Two further kinds stand for the messages whose other fields all have their defaults.
constexpr unsigned kPlainSend = std::variant_size_v<OpPayload>;
constexpr unsigned kPlainReceive = kPlainSend + 1;

[[gnu::always_inline]] inline void code_plain(auto& message, auto& coder) {
  coder(message.communicator, message.peer, message.tag, message.sequence);
}

unsigned packed_kind(const Op& op) {
  const auto* message = op.as<MessageOp>();
  if (message == nullptr || message->is_control || message->fragment > 0) return op.payload.index();
  if (const auto* receive = op.as<ReceiveOp>()) {
    return receive->wildcard == Wildcard::kNone && !receive->is_probe ? kPlainReceive
                                                                      : op.payload.index();
  }
  return op.as<SendOp>()->mode == SendMode::kStandard ? kPlainSend : op.payload.index();
}

[[gnu::noinline]] void unpack_payload(Unpacker& from, unsigned kind, Op& op,
                                      std::vector<PeerBytes>& peers) {
  op.emplace(kind, [&](auto& payload) { from(payload); });
  if (auto* collective = op.as<CollectiveOp>(); collective != nullptr && collective->has_peers) {
    from(peers);
    collective->peers = peers;
  }
}

[[gnu::always_inline]] inline bool unpack_next(Unpacker& from, Op& op,
                                               std::vector<PeerBytes>& peers) {
  Unpacker cursor = from;
  if (cursor.at_end()) return false;
  unsigned head = 0;
  cursor(head);
  op.completion = (head & kHasSlot) != 0 ? Completion::kInThread : Completion::kInCall;
  op.starts_call = (head & kStartsCall) != 0;
  op.blocks = (head & kBlocks) != 0;
  op.compute = {};
  op.polls = 0;
  op.nondeterminism = Nondeterminism::kNone;
  code_header(op, head, cursor);
  cursor.prefetch_ahead();
  const unsigned kind = head % kStartsCall;
  if (kind == kPlainSend) {
    SendOp& send = op.payload.emplace<SendOp>();
    code_plain(send, cursor);
    cursor(send.bytes);
  } else if (kind == kPlainReceive) {
    code_plain(op.payload.emplace<ReceiveOp>(), cursor);
  } else if (kind == static_cast<unsigned>(OpKind::kWait)) {
    op.payload.emplace<WaitOp>();
  } else {
    unpack_payload(from = cursor, kind, op, peers);
    return true;
  }
  from = cursor;
  return true;
}

class OpFileReader final : public OpReader {
 public:
  OpFileReader(const CachedFile& file, const OpFileIndex& index) : index_(index) {
    for (const Extent extent : index.extents) cursors_.push_back(file.section(extent));
  }

  [[nodiscard]] Rank ranks() const override { return index_.summary.ranks; }
  [[nodiscard]] std::span<const Thread> threads() const override { return index_.threads; }
  [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const override {
    return index_.groups[index_.communicators[communicator].group];
  }
  [[nodiscard]] uint32_t first_side(uint32_t communicator) const override {
    return index_.communicators[communicator].first_side;
  }
  [[nodiscard]] const CallName& call(uint32_t call) const override { return index_.calls[call]; }

  bool next(uint32_t thread, Op& op) override { return unpack_next(cursors_[thread], op, peers_); }
  void expect(uint32_t thread) const override { cursors_[thread].prefetch_next(); }
  [[nodiscard]] Position position(uint32_t thread) const override {
    return Position::of(cursors_[thread], index_.extents[thread].bytes);
  }

 private:
  const OpFileIndex& index_;
  std::vector<Unpacker> cursors_;
  std::vector<PeerBytes> peers_;
};

}  // namespace

bool unpack(Unpacker& from, Op& op, std::vector<PeerBytes>& peers) {
  return unpack_next(from, op, peers);
}

void pack(const Op& op, Packer& out) {
  constexpr size_t kMostNumbers = 20;  // of a header and a plain message
  const bool has_slot = op.completion == Completion::kInThread;
  const bool is_unusual = (!has_slot && op.completion != Completion::kInCall) ||
                          op.nondeterminism != Nondeterminism::kNone || op.polls > 0 ||
                          op.compute.accelerated != Time{} || op.compute.core_wait != Time{} ||
                          op.compute.load.permille > 0 || op.compute.load.system_percent > 0 ||
                          op.compute.load.faults_per_ms > 0 || op.compute.pace_ns > 0;
  const unsigned kind = packed_kind(op);
  const unsigned head = kind | (op.starts_call ? kStartsCall : 0) | (op.blocks ? kBlocks : 0) |
                        (has_slot ? kHasSlot : 0) | (is_unusual ? kUnusual : 0);
  out.up_to(kMostNumbers, [&](auto& put) __attribute__((always_inline)) {
    put(head);
    code_header(op, head, put);
    if (kind >= kPlainSend) code_plain(*op.as<MessageOp>(), put);
    if (kind == kPlainSend) put(op.as<SendOp>()->bytes);
  });
  if (kind >= kPlainSend || op.is<WaitOp>()) return;
  std::visit([&](const auto& payload) { out(payload); }, op.payload);
  if (const auto* collective = op.as<CollectiveOp>();
      collective != nullptr && collective->has_peers)
    out(std::vector(collective->peers.begin(), collective->peers.end()));
}

std::vector<Time> OpFile::measured_gaps(uint32_t thread) const {
  std::vector<Time> gaps;
  for (Unpacker cursor = measured(thread); !cursor.at_end();) {
    Time took{};
    cursor(gaps.emplace_back(), took);
  }
  return gaps;
}

void OpFile::copy_measured(uint32_t thread, Packer& out) const {
  Time step{};
  for (Unpacker cursor = measured(thread); !cursor.at_end(); out(step)) {
    cursor(step);
  }
}

std::unique_ptr<OpReader> OpFile::read() const {
  return std::make_unique<OpFileReader>(file_, index_);
}

}  // namespace foretrace
