// The table of topologies that a shape describes.
#include "replay/network/topology/topology.h"

#include <array>

#include "replay/network/topology/cascade.h"
#include "replay/network/topology/dragonfly.h"
#include "replay/network/topology/dragonfly_plus.h"
#include "replay/network/topology/fat_tree.h"
#include "replay/network/topology/haec_box.h"
#include "replay/network/topology/hyperx.h"
#include "replay/network/topology/torus.h"

namespace foretrace {
namespace {

template <class Kind, auto... kOptions>
std::unique_ptr<Topology> make_grid(const Shape& shape) {
  return std::make_unique<Kind>(shape, kOptions...);
}

template <class Kind>
std::unique_ptr<Topology> make_from_sizes(const Shape& shape) {
  return std::make_unique<Kind>(shape.sizes);
}

template <class Kind, auto... kOptions>
constexpr TopologyKind grid(const char* name) {
  return {
      name, "a torus, mesh or HyperX is a list of 1 to 24 sizes of 1 to 2^24, such as [8, 8, 4]",
      1,    24,
      true, make_grid<Kind, kOptions...>};
}

template <class Kind>
constexpr TopologyKind sized(const char* name, uint32_t fewest, uint32_t most, const char* form) {
  return {name, form, fewest, most, false, make_from_sizes<Kind>};
}

constexpr auto kTopologies = std::to_array<TopologyKind>({
    grid<Torus, true>("torus"),
    grid<Torus, false>("mesh"),
    grid<HyperX>("hyperx"),
    sized<FatTree>("fattree", 1, 15,
                   R"(a fat tree is "down,up:…:down" from the leaves, such as "18,18:4")"),
    sized<Dragonfly>(
        "dragonfly", 4, 4,
        "a dragonfly is [p, a, h, g]: nodes a switch, switches a group, global ports a switch, "
        "and groups, such as [4, 8, 4, 33]"),
    sized<Cascade>("cascade", 2, 2,
                   "a Cascade is [groups, global links between two], such as [6, 24]"),
    sized<DragonflyPlus>(
        "dragonfly+", 5, 5,
        "a dragonfly+ is [nodes a leaf, leaves a group, spines a group, global ports a spine, "
        "groups], such as [18, 18, 18, 18, 5]"),
    sized<HaecBox>(
        "haec-box", 3, 4,
        "a HAEC Box is [a board's width, its height, boards], such as [4, 4, 4], and perhaps how "
        "many boards a wireless link reaches"),
});

}  // namespace

std::span<const TopologyKind> topology_kinds() { return kTopologies; }

std::unique_ptr<Topology> make_topology(const std::string& name, const Shape& shape) {
  for (const TopologyKind& kind : kTopologies) {
    if (name == kind.name) return kind.make(shape);
  }
  fail("unknown topology ", name);
}

}  // namespace foretrace
