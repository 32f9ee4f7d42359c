// MPI_Pcontrol, which switches the recording of messages and collectives off and on.
//
// A message may be sent on one side of the switch and received on the other. So what is skipped
// is counted, which lets a replay still match the nth send on a channel with its nth receive.
#pragma once

#include <cstdint>

#include "tracer/pmpi/call.h"

namespace foretrace::pmpi {

void count_skipped(Call& call, attributes::Parameter kind, uint32_t communicator, uint32_t peer = 0,
                   uint32_t tag = 0);
void control(Call& call, int level);

}  // namespace foretrace::pmpi
