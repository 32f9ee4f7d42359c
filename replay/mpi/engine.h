// Runs operation streams through the MPI model on a network.
//
// Which send meets which receive does not depend on time (but see arrivals.h), so each stream runs
// on its own clock until it needs a request that is not complete. Only when all are blocked, or
// have been set aside for sending far ahead of the others, does the network advance. A network
// without contention answers at once, and then there is no event queue at all.
//
// No result depends on which ready stream runs first, or on when one is set aside.
#pragma once

#include "replay/history/outcome.h"
#include "replay/mpi/chances.h"
#include "replay/mpi/choices/dealer.h"
#include "replay/mpi/costs.h"
#include "replay/network/network.h"
#include "replay/ops/source.h"

namespace foretrace {

// A stall shows only once all else has run, and by then the network is past the stream's clock. So
// a replay that adds to `given_up` has to be repeated with it, which then gives up on them in time.
// `dealer` is the one that `source` reads from, if any.
// For the tests, a `shuffle` other than 0 seeds a random order of ready and set-aside streams.
Outcome replay(Source& source, const MpiCosts& costs, Fabric& fabric, Network& network, Kept kept,
               GivenUp& given_up, choices::Dealer* dealer = nullptr, uint64_t shuffle = 0);

}  // namespace foretrace
