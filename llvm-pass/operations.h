// Counts the work of an instruction, other than its memory accesses.
#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>

#include "tracer/format/hooks.h"

namespace foretrace::pass {

// Address arithmetic, most casts and phis are left out: they fold into other instructions.
inline bool is_operation(const llvm::Instruction& instruction) {
  if (const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    return intrinsic->doesNotAccessMemory() && !intrinsic->isAssumeLikeIntrinsic();
  }
  return llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CmpInst, llvm::SelectInst,
                   llvm::ShuffleVectorInst, llvm::InsertElementInst, llvm::ExtractElementInst,
                   llvm::FPToSIInst, llvm::FPToUIInst, llvm::SIToFPInst, llvm::UIToFPInst,
                   llvm::FPExtInst, llvm::FPTruncInst>(instruction);
}

inline void count_operation(const llvm::Instruction& instruction, hooks::Block& block) {
  if (!is_operation(instruction)) return;
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  const llvm::Intrinsic::ID id =
      intrinsic != nullptr ? intrinsic->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
  const unsigned opcode = instruction.getOpcode();
  ++block.operations;

  // An integer division by a constant becomes a multiplication.
  const bool divides_integers =
      instruction.isIntDivRem() && !llvm::isa<llvm::Constant>(instruction.getOperand(1));
  if (divides_integers || opcode == llvm::Instruction::FDiv || opcode == llvm::Instruction::FRem ||
      id == llvm::Intrinsic::sqrt) {
    ++block.divisions;
  }

  const llvm::Type* type = instruction.getType();
  if (!type->isFPOrFPVectorTy() || !(instruction.isBinaryOp() || intrinsic != nullptr)) return;
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  const bool fused = id == llvm::Intrinsic::fma || id == llvm::Intrinsic::fmuladd;
  block.flops += (vector != nullptr ? vector->getNumElements() : 1) * (fused ? 2 : 1);
}

}  // namespace foretrace::pass
