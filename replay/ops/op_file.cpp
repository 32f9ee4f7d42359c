#include "replay/ops/op_file.h"

#include "replay/ops/op_file_reader.h"

namespace foretrace {
namespace {

using namespace op_coding;

unsigned packed_kind(const Op& op) {
  const auto* message = op.as<MessageOp>();
  if (message == nullptr || message->is_control || message->fragment > 0) return op.payload.index();
  if (const auto* receive = op.as<ReceiveOp>()) {
    return receive->wildcard == Wildcard::kNone && !receive->is_probe ? kPlainReceive
                                                                      : op.payload.index();
  }
  return op.as<SendOp>()->mode == SendMode::kStandard ? kPlainSend : op.payload.index();
}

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
