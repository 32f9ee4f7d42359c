// Makes Valgrind's translation of a block append its record (tracer/format/hooks.h) to the stream.
#pragma once

#include "tracer/emulator/tool/core.h"

// Describes the block to the collector, and returns it with the statements that write its record.
// `path` and `offset` say where the block's code is in its file.
IRSB* with_record(IRSB* block, const VexGuestExtents* extents, const char* path, ULong offset);
