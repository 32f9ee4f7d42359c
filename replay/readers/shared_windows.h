// Finds the windows that MPI_Win_allocate_shared creates. The ranks of each must be on one node.
#pragma once

#include <span>
#include <vector>

#include "replay/ops/call_class.h"
#include "replay/readers/draft.h"
#include "replay/readers/import.h"

namespace foretrace {

// Returns the group of each shared-memory window. Call it before resolve()
// drops the calls outside the selection, which may have created such windows.
inline std::vector<uint32_t> shared_windows(std::span<const DraftThread> threads,
                                            const Import& import) {
  std::vector<uint32_t> groups;
  for (const DraftThread& thread : threads) {
    uint32_t call = 0;
    for (const Draft& draft : thread.drafts) {
      const Op& op = draft.op;
      if (op.starts_call) call = op.call;
      const auto* creation = op.as<CollectiveOp>();
      if (creation == nullptr || creation->collective != Collective::kCreate) continue;
      if (bare_name(import.calls.values()[call].function) != "win_allocate_shared") continue;
      groups.push_back(import.communicators.communicators[creation->communicator].group);
    }
  }
  return groups;
}

}  // namespace foretrace
