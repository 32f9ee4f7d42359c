// Finds out whether all ranks have the recorder, without a message: a rank that lacks it would
// never answer one, or would take it for the program's.
#pragma once

#include <string>

namespace foretrace::pmpi {

// All that ask get the same answer, within seconds. They meet in `folder`, which need not exist.
bool are_all_present(const std::string& folder, int rank, int ranks);

}  // namespace foretrace::pmpi
