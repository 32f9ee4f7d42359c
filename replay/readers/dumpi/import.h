// Imports a trace of SST's DUMPI library, binary or as dumpi2ascii prints it.
#pragma once

#include <string>
#include <vector>

#include "replay/readers/selection.h"

namespace foretrace::dumpi {

// Writes the OpFile of the trace that has one of `files` for each rank.
void import_files(const std::vector<std::string>& files, bool is_text, const Selection& selection,
                  const std::string& op_file);

}  // namespace foretrace::dumpi
