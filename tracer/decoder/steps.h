// Writes a piece of machine code as the steps of a module (tracer/format/hooks.h).
#pragma once

#include <set>

#include "tracer/decoder/pieces.h"

namespace foretrace::decoder {

// What the function's control flow says of a piece.
struct Surroundings {
  bool stays_in_loop = false;
  std::set<uint32_t> joined;
  bool is_in_libc = false;
};

// Appends the piece's steps and accesses to `code`, and returns its block with their counts.
hooks::Block add_steps(const Piece& piece, const Surroundings& around, MachineCode& code);

MachineCode::Layout layout_of(const Piece& piece, MachineCode::Widening widening);

// Returns the operations in the longest chain that one pass through `body` hands to the next.
// Counters that only add to themselves are left out, and so are dependences through memory.
uint32_t carried_by(std::span<const Piece* const> body);

}  // namespace foretrace::decoder
