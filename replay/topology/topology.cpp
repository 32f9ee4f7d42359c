// The table of topologies.
#include "replay/topology/topology.h"

#include "replay/topology/fat_tree.h"
#include "replay/topology/torus.h"

namespace foretrace {

std::unique_ptr<Topology> make_topology(const std::string& name, const std::vector<uint32_t>& shape,
                                        uint32_t nodes_per_switch) {
  if (name == "torus") return std::make_unique<Torus>(shape, nodes_per_switch, true);
  if (name == "mesh") return std::make_unique<Torus>(shape, nodes_per_switch, false);
  if (name == "fattree") return std::make_unique<FatTree>(shape);
  fail("unknown topology ", name);
}

}  // namespace foretrace
