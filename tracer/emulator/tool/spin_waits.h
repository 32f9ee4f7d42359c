// Finds the loops in which a thread only waits for another. Valgrind runs one thread at a time, so
// such a loop would otherwise fill its thread's whole turn, and be traced as work.
#pragma once

#include "tracer/emulator/tool/core.h"

// Returns whether the block at `start` jumps to itself and changes nothing on the way, so that only
// another thread can end it. The jump of such a block then offers the other threads a turn.
Bool yield_if_spinning(IRSB* block, Addr start);
