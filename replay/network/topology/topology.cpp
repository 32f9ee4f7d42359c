// The table of topologies that a shape describes.
#include "replay/network/topology/topology.h"

#include "replay/network/topology/cascade.h"
#include "replay/network/topology/dragonfly.h"
#include "replay/network/topology/dragonfly_plus.h"
#include "replay/network/topology/fat_tree.h"
#include "replay/network/topology/haec_box.h"
#include "replay/network/topology/hyperx.h"
#include "replay/network/topology/torus.h"

namespace foretrace {

std::unique_ptr<Topology> make_topology(const std::string& name, const Shape& shape) {
  if (name == "torus") return std::make_unique<Torus>(shape, true);
  if (name == "mesh") return std::make_unique<Torus>(shape, false);
  if (name == "hyperx") return std::make_unique<HyperX>(shape);
  if (name == "fattree") return std::make_unique<FatTree>(shape.sizes);
  if (name == "dragonfly") return std::make_unique<Dragonfly>(shape.sizes);
  if (name == "cascade") return std::make_unique<Cascade>(shape.sizes);
  if (name == "dragonfly+") return std::make_unique<DragonflyPlus>(shape.sizes);
  if (name == "haec-box") return std::make_unique<HaecBox>(shape.sizes);
  fail("unknown topology ", name);
}

}  // namespace foretrace
