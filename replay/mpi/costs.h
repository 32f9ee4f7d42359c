// The MPI layer of a machine.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "replay/mpi/collectives/planner.h"

namespace foretrace {

inline constexpr Bytes kNoLimit = std::numeric_limits<Bytes>::max();

// A time that is piecewise linear in a size, or in another time.
struct Curve {
  struct Piece {
    uint64_t up_to = kNoLimit;
    uint64_t from = 0;
    Time at_from{};
    double ps_per_unit = 0;
  };

  // In rising order; the last also serves anything larger.
  std::vector<Piece> pieces{{}};

  [[nodiscard]] Time operator()(uint64_t amount) const {
    const Piece* piece = pieces.data();
    while (amount > piece->up_to && piece != &pieces.back()) ++piece;
    if (piece->ps_per_unit == 0) return piece->at_from;
    const double more_ps = piece->ps_per_unit * static_cast<double>(amount - piece->from);
    return std::max(piece->at_from + from_picoseconds(more_ps), Time{});
  }
};

// Who must be inside an MPI call for a rendezvous or an acknowledgement to go on.
enum class Needs : uint8_t { kNobody, kReceiver, kBoth };

// One way for messages to go. protocol.h says what its figures do.
struct Transport {
  Curve send;
  Curve receive;
  std::optional<Curve> departure;
  std::optional<Curve> streaming;
  std::optional<Time> request;
  Curve cold;  // by the picoseconds of compute before
  Bytes eager_limit = kNoLimit;
  Bytes acknowledged_above = kNoLimit;
  Needs needs = Needs::kNobody;
  Bytes send_buffer = 0;
  Time connection{};
  bool uses_network = true;

  [[nodiscard]] Time overhead(const Curve& usual, Bytes bytes, bool in_stream) const {
    return in_stream && streaming ? std::min(usual(bytes), (*streaming)(bytes)) : usual(bytes);
  }
};

enum class Relief : uint8_t { kNone, kBuffered, kFree };

struct MpiCosts {
  Transport usual;
  std::optional<Transport> inside_node;
  // Of a rank's messages to itself. Its `receive` is also a collective's copy of its own block.
  std::optional<Transport> copy;
  Curve reduce;
  Curve xoring;
  Time collective{};
  Time poll{};
  double compute_scale = 1;
  double gpu_scale = 1;
  collectives::Rules rules;
  // By call, to show what its messages cost.
  std::vector<Relief> reliefs = {};
  Transport free = {.uses_network = false};

  [[nodiscard]] Relief relief(uint32_t call) const {
    return call < reliefs.size() ? reliefs[call] : Relief::kNone;
  }

  [[nodiscard]] Time compute(const Op& op) const {
    return scaled(op.compute - op.accelerated, compute_scale) + scaled(op.accelerated, gpu_scale);
  }

  [[nodiscard]] bool depends_on_calls() const {
    return usual.needs != Needs::kNobody || (inside_node && inside_node->needs != Needs::kNobody);
  }

  [[nodiscard]] Time copying(Bytes bytes) const { return copy ? copy->receive(bytes) : Time{}; }

  // What a rank spends on a collective apart from its messages.
  [[nodiscard]] Time setting_up(const Op& op) const {
    using enum Collective;
    const Collective kind = op.collective;
    const bool at_root = op.peer == op.position && kind >= kGather && kind <= kScatterv;
    const bool copies = at_root || (kind >= kAllgather && kind <= kAllreduce);
    if (!copy || !copies || op.is_in_place) return collective;
    const auto is_own = [&](const PeerBytes& run) { return op.position - run.first < run.count; };
    if (!op.has_peers) return collective + copy->receive(op.bytes);
    const auto own = std::ranges::find_if(op.peers, is_own);
    return collective + copy->receive(own != op.peers.end() ? own->bytes : 0);
  }
};

}  // namespace foretrace
