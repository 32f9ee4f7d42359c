// Estimates the machine operations that an LLVM instruction will become, apart from its memory
// accesses.
//
// The estimate accounts for operations that fold into an address or a branch, for the width of
// vector registers, and for fused multiply-adds. It misses some selects that become branches.
// Spills and copies come from the back end (back_end.h).
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/IntrinsicInst.h>

#include "tracer/format/hooks.h"

namespace foretrace::pass {

// The machine operations of one instruction, each of which depends on the previous one. An empty
// chain means that the instruction costs nothing.
using Chain = llvm::SmallVector<hooks::Kind, 4>;

class Lowering {
 public:
  Lowering(const llvm::Function& function, const llvm::TargetTransformInfo& target,
           llvm::ScalarEvolution& evolution);

  [[nodiscard]] Chain chain(llvm::Instruction& instruction) const;
  // Returns how many registers a value of this type fills, and the bytes used in each register. The
  // bytes are 0 for a scalar.
  [[nodiscard]] std::pair<unsigned, uint16_t> registers(const llvm::Type* type) const;
  // Returns the same for an instruction: how often it runs its chain, and on how many bytes.
  [[nodiscard]] std::pair<unsigned, uint16_t> repeats(const llvm::Instruction& instruction,
                                                      const Chain& chain) const;
  // Returns whether the value is an induction variable, which grows by a fixed step in each
  // iteration of a loop.
  [[nodiscard]] bool is_counter(llvm::Value& value) const;
  // Returns whether the instruction is a load that x86 folds into its user as a memory operand.
  [[nodiscard]] bool joins_its_user(const llvm::Instruction& instruction) const;
  // Returns whether the instruction is a floating-point minimum or maximum.
  static bool is_minimum(const llvm::Instruction& instruction);
  // Returns which operand of a sum is not the product that it fuses with.
  static unsigned addend_of(const llvm::Instruction& sum);

 private:
  [[nodiscard]] Chain of_intrinsic(const llvm::IntrinsicInst& call) const;
  [[nodiscard]] Chain of_address(llvm::GetElementPtrInst& address) const;
  [[nodiscard]] bool folds_away(llvm::Instruction& instruction) const;

  const llvm::DataLayout& layout_;
  llvm::ScalarEvolution& evolution_;
  uint64_t register_bytes_;
  bool is_x86_;
  bool has_fma_;
  bool is_sse_;
};

}  // namespace foretrace::pass
