// How an operation is packed in an OpFile.
#pragma once

#include <variant>
#include <vector>

#include "replay/ops/op.h"

namespace foretrace::op_coding {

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

[[gnu::noinline]] inline void unpack_payload(Unpacker& from, unsigned kind, Op& op,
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

}  // namespace foretrace::op_coding
