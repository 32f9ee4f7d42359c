// The recorder's signal handlers, which the program does not see.
#pragma once

#include <csignal>
#include <string>

namespace foretrace::runtime {

// Installs signal handlers that save the events, and then let the signal take its usual effect. A
// crash also leaves an empty file "crashed" in `folder`. Call this after MPI_Init, because MPI
// installs its own handlers only for signals that have none.
void save_on_fatal_signals(const std::string& folder);

inline constexpr int kSampleSignal = SIGURG;
// Makes `handler` take kSampleSignal, until the program sets a handler. Returns false if the
// program has one.
bool claim_sample_signal(void (*handler)(int, siginfo_t*, void*));

}  // namespace foretrace::runtime
