// The built-in network models.
#include "replay/network/models/analytic.h"
#include "replay/network/models/mean_loss.h"
#include "replay/network/models/packet.h"
#include "replay/network/models/stochastic.h"
#include "replay/network/models/two_level.h"
#include "replay/network/models/with_nodes.h"

namespace foretrace {
namespace {

template <class Model>
std::unique_ptr<Network> make_model(Fabric& fabric, Usage* usage) {
  return std::make_unique<Model>(fabric, usage);
}

// What the flow model approximates depends on all its flows, of which a shard has only some.
struct FlowsBesidePackets : FlowNetwork {
  FlowsBesidePackets(Fabric& fabric, Usage* usage) : FlowNetwork(fabric, usage, true) {}
};

const Registration<NetworkModel> kModels{
    {"analytic", make_model<AnalyticNetwork>,
     make_model<TwoLevelNetwork<AnalyticNetwork, lossy::MeanAnalytic>>},
    {"flow", make_model<FlowNetwork>, make_model<lossy::MeanFlow>},
    {"packet", make_model<TwoLevelNetwork<FlowsBesidePackets, PacketNetwork>>,
     make_model<TwoLevelNetwork<FlowNetwork, lossy::StochasticNetwork>>},
};

}  // namespace

std::unique_ptr<Network> make_network(const std::string& name, Fabric& fabric, Usage* usage) {
  const auto& model = registered<NetworkModel>(name, "network model");
  const bool is_lossy = fabric.links().packets().protocol != nullptr;
  auto network = (is_lossy ? model.lossy : model.reliable)(fabric, usage);
  const NodeDesign& node = fabric.seats().design();
  const bool shares_nodes = fabric.seats().nodes() < fabric.node_of_rank().size();
  if (!(node.has_inner_costs() && shares_nodes) && !node.limits_nics()) return network;
  return std::make_unique<WithNodes>(fabric, usage, std::move(network));
}

}  // namespace foretrace
