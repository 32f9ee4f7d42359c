// Cuts a function into the blocks that a trace counts, and says where each is in the source.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>

#include <vector>

#include "accesses.h"

namespace foretrace::pass {

struct Block {
  // Without phis, and without what was added to reach a hook.
  llvm::SmallVector<llvm::Instruction*, 16> instructions;
  llvm::SmallVector<Access, 8> accesses;
  hooks::Block counts{};
  uint32_t words = 1;
  const llvm::DILocation* location = nullptr;
};

// A call that may run traced code, so that the block's record has to be written before it.
bool leaves_block(const llvm::Instruction& instruction);

// Anything between a call and this would spoil a tail call.
bool only_returns(const llvm::Instruction& instruction);

// In the order of the function's text, without its frame (traced_copy.h).
std::vector<Block> collect_blocks(llvm::Function& function);

}  // namespace foretrace::pass
