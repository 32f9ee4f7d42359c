// The costs and parameters of a machine's MPI library.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "replay/mpi/collectives/planner.h"
#include "replay/mpi/corrections.h"

namespace foretrace {

inline constexpr Bytes kNoLimit = std::numeric_limits<Bytes>::max();

// A time that is a piecewise linear function of a size, or of another time.
struct Curve {
  struct Piece {
    uint64_t up_to = kNoLimit;
    uint64_t from = 0;
    Time at_from{};
    double ps_per_unit = 0;
  };

  // The pieces are in ascending order. The last piece also covers all larger amounts.
  std::vector<Piece> pieces{{}};

  [[nodiscard]] bool is_zero() const {
    return pieces.size() == 1 && pieces[0].at_from == Time{} && pieces[0].ps_per_unit == 0;
  }

  [[nodiscard, gnu::always_inline]] Time operator()(uint64_t amount) const {
    const Piece* piece = pieces.data();
    while (amount > piece->up_to && piece != &pieces.back()) ++piece;
    if (piece->ps_per_unit == 0) return piece->at_from;
    const double more_ps = piece->ps_per_unit * static_cast<double>(amount - piece->from);
    return std::max(piece->at_from + from_picoseconds(more_ps), Time{});
  }
};

// Which ranks must be inside an MPI call for a rendezvous or an acknowledgement to progress.
enum class Needs : uint8_t { kNobody, kReceiver, kBoth };
// The values of the machine key mpi.progress, in the order of Needs.
inline constexpr auto kProgressNames =
    std::to_array<std::string_view>({"async", "in-call", "both-in-call"});

// The costs of one kind of message path, such as between nodes or inside a node. The fields are the
// keys of a machine file's [mpi] table, and protocol.h explains them.
struct Transport {
  Curve overhead;
  Curve receive_overhead;
  std::optional<Curve> departure;
  std::optional<Curve> stream_overhead;
  std::optional<Time> request_overhead;
  Curve staging;
  Curve cold;  // extra overhead, as a function of the preceding compute time in picoseconds
  Bytes eager_limit = kNoLimit;
  Bytes acknowledged_above = kNoLimit;
  Needs progress = Needs::kNobody;
  Bytes send_buffer = 0;
  Time connection{};
  bool uses_network = true;

  FORETRACE_FIELDS(overhead, receive_overhead, departure, stream_overhead, request_overhead,
                   staging, cold, eager_limit, acknowledged_above, progress, send_buffer,
                   connection)

  [[nodiscard]] Time cost(const Curve& usual, Bytes bytes, bool is_back_to_back) const {
    return is_back_to_back && stream_overhead ? std::min(usual(bytes), (*stream_overhead)(bytes))
                                              : usual(bytes);
  }
};

// kCopy carries a rank's messages to itself, and its `receive_overhead` is also the cost of copying
// a rank's own block in a collective. kNoCost carries the messages of SendMode::kFree.
enum TransportKind : uint8_t { kBetweenNodes, kInsideNode, kCopy, kNoCost };

struct MpiCosts {
  std::array<Transport, kNoCost + 1> transports;
  // Whether the machine defines kInsideNode and kCopy. A missing kCopy falls back to kInsideNode,
  // and a missing kInsideNode to kBetweenNodes.
  bool has_inside_node = false;
  bool has_copy = false;
  std::optional<Curve> reduce;
  Curve xoring;
  // A core's picoseconds to reduce a byte that is in its first cache, to pack or unpack one block
  // of a derived datatype, and to do both and also describe the block.
  double reduce_ps = 0;
  double pack_ps = 0;
  double block_ps = 0;
  Time collective{};
  Time poll{};
  double compute_scale = 1;
  double gpu_scale = 1;
  collectives::Rules rules;
  std::vector<Correction> corrections;

  [[nodiscard]] Time compute(const Op& op) const {
    if (compute_scale == 1 && gpu_scale == 1) return op.compute.time;
    return scaled(op.compute.on_cpu(), compute_scale) + scaled(op.compute.accelerated, gpu_scale);
  }

  // Returns whether no message's costs depend on the messages before it.
  [[nodiscard]] bool are_plain() const {
    return std::ranges::all_of(transports, [](const Transport& way) {
      return way.cold.is_zero() && !way.stream_overhead && way.connection == Time{};
    });
  }

  [[nodiscard]] bool are_all_eager(Bytes largest) const {
    return std::ranges::all_of(transports,
                               [&](const Transport& way) { return largest <= way.eager_limit; });
  }

  [[nodiscard]] bool depends_on_calls() const {
    return std::ranges::any_of(
        transports, [](const Transport& each) { return each.progress != Needs::kNobody; });
  }
};

}  // namespace foretrace
