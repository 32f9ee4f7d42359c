// Cuts the traced blocks of one file, which overlap, into pieces that do not. The pieces are the
// basic blocks of the code that ran.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "tracer/decoder/instruction.h"
#include "tracer/emulator/traced_block.h"
#include "tracer/format/machine_code.h"

namespace foretrace::decoder {

struct Piece {
  std::vector<Instruction> instructions;
  uint32_t untraced = 0;

  [[nodiscard]] uint64_t address() const { return instructions.front().address; }
  [[nodiscard]] const Instruction& last() const { return instructions.back(); }
};

struct Located {
  uint64_t address;
  const emulator::TracedBlock* block;
};

struct Pieces {
  // In the order of their addresses, except for the few that disagree with the others.
  std::vector<Piece> all;
  std::vector<MachineCode::Name> names;
};

Pieces cut_into_pieces(std::span<const Located> blocks, Decoder& decoder);

}  // namespace foretrace::decoder
