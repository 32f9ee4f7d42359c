#include "call_sites.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>

#include <string>
#include <vector>

#include "traced_copy.h"

namespace foretrace::pass {
namespace {

bool calls_mpi(const llvm::CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  return callee != nullptr && callee->getName().starts_with("MPI_");
}

std::string place_of(const llvm::CallBase& call) {
  const llvm::DILocation* location = call.getDebugLoc();
  if (location == nullptr) return call.getFunction()->getName().str();
  return (location->getFilename() + ":" + llvm::Twine(location->getLine())).str();
}

}  // namespace

void label_mpi_calls(llvm::ArrayRef<llvm::Function*> functions, RuntimeModule& runtime) {
  // Inlining and unrolling make several calls of one line; each gets its own label.
  llvm::StringMap<unsigned> uses;
  for (llvm::Function* function : functions) {
    std::vector<llvm::CallBase*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(*function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && calls_mpi(*call)) calls.push_back(call);
    }
    if (!calls.empty()) separate_frame(*function);
    for (llvm::CallBase* call : calls) {
      std::string label = place_of(*call);
      if (const unsigned use = ++uses[label]; use > 1) label += " #" + std::to_string(use);
      llvm::Instruction* place = runtime.if_set(call, Hook::kCallSite);
      llvm::IRBuilder<> builder(place);
      runtime.call(builder, Hook::kCallSite,
                   {builder.CreateGlobalString(call->getCalledFunction()->getName()),
                    builder.CreateGlobalString(label)});
    }
  }
}

}  // namespace foretrace::pass
