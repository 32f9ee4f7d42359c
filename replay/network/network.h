// The interface between the MPI model and a network model.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/network/fabric.h"
#include "replay/network/transfer.h"
#include "replay/network/usage.h"
#include "replay/support/registry.h"

namespace foretrace {

// The sort key of a network event: its time and then, for equal times, whether it runs before, with
// or after the events within nodes.
struct Instant {
  enum Turn : uint8_t { kBeforeNodes, kInsideNodes, kAfterNodes };
  Time time = kNever;
  Turn turn = kBeforeNodes;

  auto operator<=>(const Instant&) const = default;
};

// What a model offers that runs in windows of time, and so can be split into shards (shard.h).
class InWindows {
 public:
  virtual ~InWindows() = default;

  // Windows start at the multiples of this length.
  [[nodiscard]] virtual Time window() const = 0;
  // Starts a transfer that asks for its turn at the receiver's NIC at `asked`. That NIC may be in
  // another shard, so waiting for it delays the arrival and not the start.
  virtual void start_in_turn(const Transfer& transfer, Time asked) = 0;
  // Announces a transfer that another shard has started, and that ends in this one.
  virtual void expect(const Transfer& transfer) = 0;
  // Reads a letter that the same model wrote in another shard.
  virtual void open(Mail& mail) = 0;
};

// A network model. Ranks run ahead of the network until they block, so transfers are announced out
// of time order, but no transfer starts before now(). A model without contention only has to
// implement start().
class Network {
 public:
  virtual ~Network() = default;

  // Announces a transfer. Returns its delivery at once if no other transfer can affect it;
  // otherwise run() reports the delivery later.
  virtual std::optional<Delivery> start(const Transfer& transfer) = 0;
  // Returns whether start() delivers every transfer at once and keeps no record of it, after a
  // time that does not depend on when the transfer starts.
  [[nodiscard]] virtual bool has_fixed_times() const { return false; }
  // Returns whether start() delivers light transfers at once, as deliver_alone() does. Each rank
  // then has a node of its own, and one route to each other rank.
  [[nodiscard]] virtual bool spares_light() const { return false; }
  [[nodiscard]] virtual bool has_contention() const { return true; }
  // Returns null unless the model runs in windows.
  virtual InWindows* in_windows() { return nullptr; }
  [[nodiscard]] virtual Time now() const { return {}; }
  virtual Instant next_event() { return {}; }
  // Runs the event that next_event() has just returned. A model may also run later events before
  // `end`, but must stop once an event has produced a delivery.
  virtual void run(Instant /*end*/, std::vector<Delivery>& /*deliveries*/) {}

  // Runs events until the next deliveries, but not past `limit`. `deliveries` must be empty. If
  // `limit` is in the past, nothing runs, because more transfers may still start at the current
  // time.
  void advance(Time limit, std::vector<Delivery>& deliveries) {
    if (limit < now()) return;
    const Instant end{limit > kLongestTime ? kNever : limit + Time{1}};
    while (deliveries.empty() && next_event() < end) run(end, deliveries);
  }

  // The model calls this with the ids of messages that are about to leave, so that the MPI model
  // can prefetch the data that their delivery needs.
  std::function<void(std::span<const uint32_t>)> expects = [](std::span<const uint32_t>) {};
  // The same for a message that is about to be delivered.
  std::function<void(uint32_t)> delivers_soon = [](uint32_t) {};
};

// Returns the delivery of a transfer that meets no contention on `path`.
inline Delivery deliver_alone(const Transfer& transfer, const Path& path) {
  const Time sent = transfer.start + transfer.bytes / path.narrowest;
  return {transfer.message, static_cast<double>(path.hops), sent, checked(sent + path.latency)};
}

struct NetworkModel {
  const char* name;
  // `reliable` creates the model for loss-free links, and `lossy` creates it for links under a link
  // protocol. `usage` may be null.
  std::unique_ptr<Network> (*reliable)(Fabric& fabric, Usage* usage);
  std::unique_ptr<Network> (*lossy)(Fabric& fabric, Usage* usage);
};

std::unique_ptr<Network> make_network(const std::string& name, Fabric& fabric, Usage* usage);

}  // namespace foretrace
