// The part of a run that is imported. Whatever MPI_Pcontrol switched off is left out besides.
#pragma once

#include <optional>
#include <string>

#include "replay/support/intervals.h"

namespace foretrace {

struct Selection {
  // On the clock of the import, where the run starts at TraceSummary::start.
  std::optional<Intervals::Span> window;
  std::string region;
};

}  // namespace foretrace
