// Calls that have nothing to record.
#pragma once

#include "tracer/pmpi/call.h"

namespace foretrace::pmpi {

// Ends the call. Without this mark, it would pass for one that a tracer does not know, or for a
// poll that found nothing.
inline void mark_local(Call& call) {
  if (!call.skips()) call.leave(Attribute{attributes::kIsLocal, 1});
}

}  // namespace foretrace::pmpi
