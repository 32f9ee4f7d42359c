// Saves the buffered events when a signal is about to end the process.
#pragma once

#include <string>

namespace foretrace::runtime {

// To be called after MPI_Init, which installs its own handlers only where there are none. What a
// signal does to the program stays the same. A crash leaves an empty file "crashed" in `folder`.
void save_on_fatal_signals(const std::string& folder);

}  // namespace foretrace::runtime
