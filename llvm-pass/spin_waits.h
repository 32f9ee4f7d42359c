// Finds the loops in which a thread only waits for another. How often such a loop runs depends on
// the recording's host, and is no work of the program.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>

namespace foretrace::pass {

inline bool only_waits(const llvm::Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    const llvm::StringRef name = call->getCalledOperand()->getName();
    return call->isDebugOrPseudoInst() ||
           llvm::is_contained(
               {"llvm.x86.sse2.pause", "llvm.aarch64.hint", "__kmpc_flush", "sched_yield"}, name);
  }
  return llvm::isa<llvm::LoadInst, llvm::FenceInst>(instruction) || !instruction.mayWriteToMemory();
}

// Returns whether the loop changes nothing from one iteration to the next, so that only another
// thread can end it.
inline bool is_spin_wait(const llvm::Loop& loop) {
  return loop.isInnermost() && loop.getHeader()->phis().empty() &&
         llvm::all_of(loop.blocks(), [](const llvm::BasicBlock* basic) {
           return llvm::all_of(*basic, only_waits);
         });
}

}  // namespace foretrace::pass
