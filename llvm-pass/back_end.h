// Asks the compiler's back end for the instructions of each basic block. The IR does not show
// register spills, loads of constants, copies between registers, or how many instructions an
// operation takes that the processor lacks.
//
// The real back end runs after the pass, too late for the module's table. So the pass compiles a
// copy of the module, as far as its machine instructions.
#pragma once

#include <llvm/IR/Module.h>

#include <optional>

namespace foretrace::pass {

// Notes the instructions on the terminator of each optimised basic block, so that they follow
// the block into a copy of its function. Call it before the module is changed.
void ask_back_end(llvm::Module& module);

// Returns the block's rank in the function's machine code, unless nothing is left of the block.
std::optional<uint64_t> back_ends_place(const llvm::BasicBlock& basic);

// Returns the block's instructions but for its jumps, calls and own accesses. They are in order,
// each as a byte of hooks::Move bits.
llvm::StringRef back_ends_moves(const llvm::BasicBlock& basic);

}  // namespace foretrace::pass
