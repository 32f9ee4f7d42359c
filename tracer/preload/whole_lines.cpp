// A private copy of the C++ library takes its reserve for exceptions from the program's malloc.
// This rounds it up to whole cache lines, with glibc's header of 8 B, so that the program's arrays
// are aligned as they are without Foretrace.
#ifdef FORETRACE_OWN_HEAP

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void* __real_malloc(size_t bytes);
extern "C" void* __wrap_malloc(size_t bytes) { return __real_malloc((bytes + 71) / 64 * 64 - 8); }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

#endif
