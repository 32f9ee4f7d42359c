// The recorded run's own outcome, from the times at which its calls were entered and left.
//
// A trace does not show what happens inside a call. So a call is taken to have waited for a partner
// that entered its own call meanwhile: the sender, the receiver, or a collective's root or last
// rank. Waiting for one-sided locks is not seen, and collectives have no transfers.
#pragma once

#include "replay/history/outcome.h"
#include "replay/ops/op_file.h"

namespace foretrace {

Outcome as_recorded(const OpFile& file);

}  // namespace foretrace
