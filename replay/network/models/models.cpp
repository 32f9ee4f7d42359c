// The table of network models.
#include "replay/network/network.h"

#include "replay/network/models/analytic.h"
#include "replay/network/models/flow.h"
#include "replay/network/models/packet.h"
#include "replay/network/models/stochastic.h"

namespace foretrace {

std::unique_ptr<Network> make_network(const std::string& name, Fabric& fabric, Usage* usage) {
  if (name == "analytic") return std::make_unique<AnalyticNetwork>(fabric, usage);
  if (name == "flow") return std::make_unique<FlowNetwork>(fabric, usage);
  if (name == "packet" && fabric.links().packets().protocol != nullptr)
    return std::make_unique<lossy::StochasticNetwork>(fabric, usage);
  if (name == "packet") return std::make_unique<PacketNetwork>(fabric, usage);
  fail("unknown network model '", name, "'; choose analytic, flow or packet");
}

}  // namespace foretrace
