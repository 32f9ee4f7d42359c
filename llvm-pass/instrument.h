// Labels a function's blocks, counts their operations, and hooks their accesses.
#pragma once

#include <llvm/IR/Function.h>

#include "runtime_module.h"

namespace foretrace::pass {

void instrument(llvm::Function& function, RuntimeModule& runtime);

}  // namespace foretrace::pass
