// Serves the program's `brk` calls. Valgrind's own heap ends at 8 MiB and never returns a page, so
// malloc would place and fault its memory unlike in a real run.
#pragma once

#include "tracer/emulator/tool/core.h"

void open_heap(void);

// If the block ends in a system call, adds an exit that serves `brk` and goes on after the call.
void serve_heap(IRSB* block);
