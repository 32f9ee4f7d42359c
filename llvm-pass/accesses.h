// Which memory an instruction touches. Constant and stack accesses count: a cache sees them too.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Instruction.h>

#include "runtime_module.h"

namespace foretrace::pass {

struct Access {
  enum class Shape : uint8_t {
    kFixed,   // a value of `type` at `address`
    kSized,   // `extent` bytes at `address`
    kMasked,  // the lanes of `type` at `address` that the mask `extent` selects
    kLanes,   // one element of `type` at each of the vector `address` that the mask selects
  };

  llvm::Instruction* instruction;
  Shape shape;
  bool is_store;
  llvm::Value* address;
  llvm::Type* type;
  llvm::Value* extent;
};

// Appends the instruction's accesses. Returns false if it touches memory that cannot be traced.
bool collect_accesses(llvm::Instruction& instruction, llvm::SmallVectorImpl<Access>& accesses);

// Adds the access to the table, and reports its address at the builder's place.
void hook_access(const Access& access, uint32_t block, llvm::IRBuilder<>& builder,
                 RuntimeModule& runtime);

}  // namespace foretrace::pass
