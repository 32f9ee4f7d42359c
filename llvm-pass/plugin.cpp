// The LLVM pass that instruments a program for memory tracing. It runs after all optimisation, so
// it sees the accesses as they are after vectorisation, and changes none of them.
//
// The pass gives each function a traced copy, in which every block appends its addresses to a
// buffer. The original function jumps to that copy while memory is traced. The pass also labels MPI
// calls, and stores a table of the blocks, their operations and their loops. The runtime
// (tracer/runtime) numbers the modules and writes the trace. Outside a memory run, the cost is one
// test on entry to each function.
#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Passes/PassBuilder.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include <vector>

#include "back_end.h"
#include "call_sites.h"
#include "instrument.h"
#include "runtime_module.h"

namespace foretrace::pass {
namespace {

bool has_own_body(const llvm::Function& function) {
  return !function.isDeclarationForLinker() && !function.hasFnAttribute(llvm::Attribute::Naked);
}

// Removes the attributes that no longer hold once a function calls hooks, since hooks access memory
// and take locks.
void forget_purity(llvm::Function& function) {
  for (const auto kind : {llvm::Attribute::Memory, llvm::Attribute::NoSync, llvm::Attribute::NoFree,
                          llvm::Attribute::Speculatable}) {
    function.removeFnAttr(kind);
  }
}

struct TracePass : llvm::PassInfoMixin<TracePass> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& all) {
    if (RuntimeModule::exists_in(module)) return llvm::PreservedAnalyses::all();
    std::vector<llvm::Function*> functions;
    for (llvm::Function& function : module) {
      if (has_own_body(function)) functions.push_back(&function);
    }
    if (functions.empty()) return llvm::PreservedAnalyses::all();

    ask_back_end(module);
    RuntimeModule runtime(module);
    label_mpi_calls(functions, runtime);
    const Filter filter;
    auto& analyses = all.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
    for (llvm::Function* function : functions) instrument(*function, filter, analyses, runtime);
    for (llvm::Function& function : module) {
      if (has_own_body(function)) forget_purity(function);
    }
    runtime.finish();
    return llvm::PreservedAnalyses::none();
  }

  // Without this the pass manager would skip -O0 code.
  static bool isRequired() { return true; }
};

}  // namespace
}  // namespace foretrace::pass

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "foretrace", "1", [](llvm::PassBuilder& builder) {
            const auto add = [](llvm::ModulePassManager& passes, auto...) {
              passes.addPass(foretrace::pass::TracePass());
            };
            // With link-time optimisation, only the linker loads this plugin. ThinLTO ends with the
            // same extension point as a normal compilation, but full LTO has a separate one.
            builder.registerOptimizerLastEPCallback(add);
            builder.registerFullLinkTimeOptimizationLastEPCallback(add);
          }};
}
