// The table of network models.
#include "replay/network/network.h"

#include "replay/network/analytic.h"
#include "replay/network/flow.h"

namespace foretrace {

std::unique_ptr<Network> make_network(const std::string& name, Fabric& fabric) {
  if (name == "analytic") return std::make_unique<AnalyticNetwork>(fabric);
  if (name == "flow") return std::make_unique<FlowNetwork>(fabric);
  fail("unknown network model '", name, "'; choose analytic or flow");
}

}  // namespace foretrace
