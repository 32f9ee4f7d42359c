// Runs one shard of a replay (network/shard.h), in step with the others.
#pragma once

#include "replay/mpi/replay.h"

namespace foretrace {

// Returns the outcome of the whole replay, which has the same bits as without shards. Throws an
// Error, possibly late, if the replay needs anything that cannot wait for the end of a window. It
// can then be run without shards.
Outcome replay_shard(OpReader& reader, const MpiCosts& costs, Fabric& fabric,
                     const MakeNetwork& make_network, const ReplayOptions& options);

}  // namespace foretrace
