// Transfers are fluid flows that share each link by max-min fairness. A flow holds all its links
// from its start until its last byte has left, and arrives the path's latency after that.
//
// Left out: packets and their headers, buffers, queueing delay, and back-pressure.
#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replay/core/interrupt.h"
#include "replay/core/pool.h"
#include "replay/network/deadlines.h"
#include "replay/network/fair_share.h"
#include "replay/network/network.h"

namespace foretrace {

class FlowNetwork final : public Network {
 public:
  explicit FlowNetwork(Fabric& fabric) : fabric_(fabric), share_(fabric.link_ids()) {}

  std::optional<Delivery> start(const Transfer& transfer) override;
  void advance(Time limit, std::vector<Delivery>& deliveries) override;

 private:
  struct Flow {
    Transfer transfer;
    Path path;
    uint32_t next_in_order = kNone;
  };

  // The flows on one path. They all move at one rate, so a change costs no more for many than for
  // one, which is what keeps nodes with many ranks affordable.
  struct Bundle {
    uint64_t path_id = 0;
    double moved = 0;  // the bytes that a flow present from the start would have sent by `updated`
    double bytes_per_ps = 0;
    Time updated{};
    std::vector<std::pair<double, uint32_t>> ends;  // a heap of flows, by `moved` at their end

    void catch_up(Time now) {
      moved += bytes_per_ps * static_cast<double>((now - std::exchange(updated, now)).count());
    }
  };

  // The serial number keeps transfers of one instant in the order of their announcement.
  struct Start {
    Time time;
    uint64_t serial;
    uint32_t flow;

    bool operator>(const Start& other) const {
      return time != other.time ? time > other.time : serial > other.serial;
    }
  };

  void admit(uint32_t id);
  void activate(uint32_t id);
  void finish_first(uint32_t bundle_id, std::vector<Delivery>& deliveries);
  void finish(uint32_t id, std::vector<Delivery>& deliveries);
  void reshare();

  Fabric& fabric_;
  FairShare share_;
  Pool<Flow> flows_;
  Pool<Bundle> bundles_;
  std::unordered_map<uint64_t, uint32_t> bundle_of_path_;
  std::priority_queue<Start, std::vector<Start>, std::greater<>> starts_;
  Deadlines finishes_;
  std::unordered_map<uint64_t, uint32_t> last_in_order_;
  std::vector<uint32_t> unblocked_;
  uint64_t announced_ = 0;
  Time now_{};
  InterruptPoll poll_;
};

}  // namespace foretrace
