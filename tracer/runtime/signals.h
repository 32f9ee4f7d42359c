// Saves the buffered events when a signal is about to end the process.
#pragma once

namespace foretrace::runtime {

// To be called after MPI_Init, which installs its own handlers only where there are none. What a
// signal does to the program stays the same.
void save_on_fatal_signals();

}  // namespace foretrace::runtime
