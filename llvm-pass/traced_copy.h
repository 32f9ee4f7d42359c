// Gives a function a second body for tracing, so that the first runs at full speed.
#pragma once

#include <llvm/IR/Function.h>

#include "runtime_module.h"

namespace foretrace::pass {

// Leaves only the fixed stack slots in the entry block. Branches added later then cannot turn
// them into dynamic allocations.
void separate_frame(llvm::Function& function);

// Returns the copy, to which `function` now jumps while memory is traced; or null if the function
// cannot be copied or its arguments cannot be passed on.
llvm::Function* add_traced_copy(llvm::Function& function, const RuntimeModule& runtime);

// Spares the back end the work that a traced copy gains little from.
void make_quick_to_compile(llvm::Function& copy);

}  // namespace foretrace::pass
