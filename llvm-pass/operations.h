// Counts the work of an instruction, other than its memory accesses.
#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>

#include "tracer/format/hooks.h"

namespace foretrace::pass {

// Returns the name of the C math function that is called, such as "exp" for exp or
// llvm.exp.f64. Returns an empty string for any other call.
inline llvm::StringRef math_name(const llvm::CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return {};
  llvm::StringRef name = callee->getName();
  if (name.consume_front("llvm.")) name = name.split('.').first;
  for (const llvm::StringRef stem : {name, name.ends_with("f") ? name.drop_back() : name}) {
    if (stem == "sqrt" || llvm::is_contained(hooks::kMathFunctions, std::string_view(stem))) {
      return stem;
    }
  }
  return {};
}

// Returns whether the instruction counts as an operation. Address arithmetic, phis and most casts
// do not, because they fold into other instructions.
inline bool is_operation(const llvm::Instruction& instruction) {
  if (const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    return intrinsic->doesNotAccessMemory() && !intrinsic->isAssumeLikeIntrinsic();
  }
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    return math_name(*call) == "sqrt";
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
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const unsigned opcode = instruction.getOpcode();
  ++block.operations;

  // An integer division by a constant becomes a multiplication.
  const bool divides_integers =
      instruction.isIntDivRem() && !llvm::isa<llvm::Constant>(instruction.getOperand(1));
  if (divides_integers || opcode == llvm::Instruction::FDiv || opcode == llvm::Instruction::FRem ||
      (call != nullptr && math_name(*call) == "sqrt")) {
    ++block.divisions;
  }

  const llvm::Type* type = instruction.getType();
  if (!type->isFPOrFPVectorTy() || !(instruction.isBinaryOp() || call != nullptr)) return;
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  const bool fused = id == llvm::Intrinsic::fma || id == llvm::Intrinsic::fmuladd;
  block.flops += (vector != nullptr ? vector->getNumElements() : 1) * (fused ? 2 : 1);
}

}  // namespace foretrace::pass
