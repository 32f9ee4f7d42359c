// Imports an OTF2 archive, ours or another tool's.
#pragma once

#include <string>

#include "replay/readers/selection.h"

namespace foretrace::otf2 {

// Writes the OpFile of the archive whose anchor file is given.
void import_archive(const std::string& anchor, const Selection& selection,
                    const std::string& op_file);

}  // namespace foretrace::otf2
