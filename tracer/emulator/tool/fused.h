// Valgrind before 3.23 computes fused multiply-adds in software, which takes most of a numerical
// program's emulated time. The host's own instruction gives the same results.
#pragma once

#include "tracer/emulator/tool/core.h"

// Adds the statement to `out`, with the host's instruction in place of Valgrind's routine.
void add_with_native_fma(IRSB* out, IRStmt* statement);
