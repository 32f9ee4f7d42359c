// Labels each direct call to MPI with its place in the source.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Function.h>

#include "runtime_module.h"

namespace foretrace::pass {

// Runs before functions are copied, so that both copies of a call carry one label.
void label_mpi_calls(llvm::ArrayRef<llvm::Function*> functions, RuntimeModule& runtime);

}  // namespace foretrace::pass
