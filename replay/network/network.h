// What the MPI model asks of a network model.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/network/fabric.h"
#include "replay/network/transfer.h"
#include "replay/network/usage.h"

namespace foretrace {

// Ranks run ahead of the network until they block, so transfers are announced out of order, but
// never with a start before the last time that advance() reached.
class Network {
 public:
  virtual ~Network() = default;

  // Answers at once if no other transfer can change the outcome.
  virtual std::optional<Delivery> start(const Transfer& transfer) = 0;
  // Runs to the next deliveries, but not past `limit`. Adds none if there are none by then. It does
  // nothing for a limit in the past: more transfers may still start at the present instant.
  virtual void advance(Time limit, std::vector<Delivery>& deliveries) = 0;

  // Is told of messages that are about to leave, so that it can fetch what their delivery needs.
  std::function<void(std::span<const uint32_t>)> expects = [](std::span<const uint32_t>) {};
};

inline Delivery deliver_alone(const Transfer& transfer, const Path& path) {
  const Time sent = transfer.start + transfer.bytes / path.narrowest;
  return {transfer.message, static_cast<double>(path.hops), sent, checked(sent + path.latency)};
}

// `usage` may be null.
std::unique_ptr<Network> make_network(const std::string& name, Fabric& fabric, Usage* usage);

}  // namespace foretrace
