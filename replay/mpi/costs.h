// The MPI layer of a machine.
#pragma once

#include <limits>
#include <vector>

#include "replay/mpi/collectives/planner.h"

namespace foretrace {

struct OverheadPiece {
  Bytes up_to = 0;
  Time fixed{};
  double ps_per_byte = 0;
};

struct MpiCosts {
  // In order of size; the last also serves anything larger.
  std::vector<OverheadPiece> overheads{{}};
  Bytes eager_limit = std::numeric_limits<Bytes>::max();
  bool progress_in_call = false;
  double compute_scale = 1;
  double gpu_scale = 1;
  collectives::Rules rules;

  [[nodiscard]] Time compute(const Op& op) const {
    return scaled(op.compute - op.accelerated, compute_scale) + scaled(op.accelerated, gpu_scale);
  }

  // CPU time for a send, and again for its receive.
  [[nodiscard]] Time overhead(Bytes bytes) const {
    const OverheadPiece* piece = overheads.data();
    while (bytes > piece->up_to && piece != &overheads.back()) ++piece;
    if (piece->ps_per_byte == 0) return piece->fixed;
    return piece->fixed + from_picoseconds(piece->ps_per_byte * static_cast<double>(bytes));
  }
};

}  // namespace foretrace
