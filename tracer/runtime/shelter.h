// Keeps our own work from touching what belongs to the program.
#pragma once

#include <sys/mman.h>

#include <cstddef>

namespace foretrace::runtime {

// True inside this library and inside MPI: whatever those call is not the program's work.
[[gnu::tls_model("initial-exec")]] inline thread_local bool inside = false;

// Null if there is none left.
inline void* map_memory(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? memory : nullptr;
}

void run_sheltered(const void* step, void (*run)(const void*));
int run_apart(const void* step, int (*run)(const void*));

// Runs a step that may come between any two instructions of the program, and must not throw. It has
// a stack of its own, since a fiber's or a signal handler's may be tiny. Signals and cancellation
// wait until it ends. errno and the floating-point flags stay as they were. Safe in a signal
// handler.
template <class Step>
void sheltered(const Step& step) {
  run_sheltered(&step, [](const void* erased) { (*static_cast<const Step*>(erased))(); });
}

// Runs a step that opens a file, and returns its result: an error number, or 0.
//
// A descriptor in the program's table would change the numbers that the program gets, and how many.
// The program could also close it and reuse the number. So the step runs in a short-lived process
// that shares our memory, as in posix_spawn, and has a table of its own. Safe in a signal handler.
template <class Step>
int apart(const Step& step) {
  return run_apart(&step, [](const void* erased) { return (*static_cast<const Step*>(erased))(); });
}

}  // namespace foretrace::runtime
