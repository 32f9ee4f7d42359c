// The CPU time of an eager message inside a node, which passes through a cell of shared memory.
//
// The sender's core copies the data into the cell. Its send overhead covers that copy, except for
// the misses on a cell whose last reader has another cache. The receiver's core copies the data out
// (network/models/node_copy.h), and can do nothing else meanwhile. So a rank that exchanges many
// messages spends the sum of both copies and both overheads on each.
#pragma once

#include "replay/mpi/messages.h"
#include "replay/network/models/node_copy.h"

namespace foretrace {

class Cells {
 public:
  explicit Cells(const Fabric& fabric)
      : fabric_(fabric),
        are_modelled_(fabric.seats().design().has_traffic &&
                      fabric.links().node_limit().burst == 0) {}

  [[nodiscard]] Time filling(const Message& message, const Transport& way) const {
    const Seats& seats = fabric_.seats();
    const auto [from, to] = std::pair(message.envelope.from, message.envelope.to);
    if (!uses_one(message, way) || message.buffers.is_published || !seats.moves_cells(from, to))
      return {};
    const double stall_ps = seats.copy_ps(0.5, seats.is_remote(from, to)) - seats.copy_ps(0);
    return from_picoseconds(static_cast<double>(message.bytes) * stall_ps);
  }

  // Only a calibration gives a `departure`, and its measured receive overhead includes this time.
  [[nodiscard]] Time emptying(const Message& message, const Transport& way) const {
    if (!uses_one(message, way) || way.departure) return {};
    const Transfer transfer = message.transfer(0, {});
    return from_picoseconds(copying_ps(fabric_, transfer, {fabric_.seats(), transfer}));
  }

 private:
  [[nodiscard]] bool uses_one(const Message& message, const Transport& way) const {
    return are_modelled_ && !message.rendezvous && way.uses_network &&
           fabric_.share_node(message.envelope.from, message.envelope.to);
  }

  const Fabric& fabric_;
  bool are_modelled_;
};

}  // namespace foretrace
