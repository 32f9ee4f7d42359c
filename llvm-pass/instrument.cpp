#include "instrument.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>

#include <string>
#include <vector>

#include "accesses.h"
#include "operations.h"
#include "traced_copy.h"

namespace foretrace::pass {
namespace {

struct Block {
  llvm::Instruction* first;
  hooks::Block counts{};
  llvm::SmallVector<Access, 8> accesses;
  const llvm::DILocation* location = nullptr;
};

bool ends_block(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) && !call->isInlineAsm();
}

void add_to(Block& block, llvm::Instruction& instruction) {
  const bool had_access = !block.accesses.empty();
  count_operation(instruction, block.counts);
  if (!collect_accesses(instruction, block.accesses)) ++block.counts.untraced;
  // The line of the first access says most about a block; without one, the first line known.
  const llvm::DILocation* location = instruction.getDebugLoc();
  const bool first_access = !had_access && !block.accesses.empty();
  if (location != nullptr && location->getLine() != 0 &&
      (block.location == nullptr || first_access)) {
    block.location = location;
  }
}

std::vector<Block> collect_blocks(llvm::Function& function) {
  std::vector<Block> blocks;
  for (llvm::BasicBlock& basic : llvm::drop_begin(function)) {
    bool open = false;
    for (llvm::Instruction& instruction :
         llvm::make_range(basic.getFirstInsertionPt(), basic.end())) {
      if (RuntimeModule::is_own(instruction)) continue;
      // A bare terminator is no work, and a hook before it would spoil a tail call.
      if (!open && instruction.isTerminator()) break;
      if (!open) blocks.push_back({&instruction, {}, {}});
      add_to(blocks.back(), instruction);
      open = !ends_block(instruction);
    }
  }
  return blocks;
}

uint32_t define(const Block& block, const std::string& function, RuntimeModule& runtime) {
  hooks::Block entry = block.counts;
  // Inlined code goes by the function that its line is in.
  const bool inlined = block.location != nullptr && block.location->getInlinedAt() != nullptr;
  entry.function = runtime.add_string(
      inlined ? block.location->getScope()->getSubprogram()->getName() : function);
  entry.file =
      runtime.add_string(block.location != nullptr ? block.location->getFilename()
                                                   : block.first->getModule()->getSourceFileName());
  entry.line = block.location != nullptr ? block.location->getLine() : 0;
  return runtime.add_block(entry);
}

// Hooks touch memory and take locks, whatever the optimiser had proved of the function.
void forget_purity(llvm::Function& function) {
  for (const auto kind : {llvm::Attribute::Memory, llvm::Attribute::NoSync, llvm::Attribute::NoFree,
                          llvm::Attribute::Speculatable}) {
    function.removeFnAttr(kind);
  }
}

}  // namespace

void instrument(llvm::Function& function, RuntimeModule& runtime) {
  const std::string name = llvm::demangle(function.getName());
  forget_purity(function);
  separate_frame(function);
  llvm::Function* copy = add_traced_copy(function, runtime);
  // A function without a copy tests before each hook.
  const auto hook_place = [&](llvm::Instruction* before) {
    return copy != nullptr ? before : runtime.if_set(before, Hook::kBlock);
  };

  for (const Block& block : collect_blocks(copy != nullptr ? *copy : function)) {
    const uint32_t index = define(block, name, runtime);
    llvm::IRBuilder<> builder(hook_place(block.first));
    runtime.call(builder, Hook::kBlock, {runtime.descriptor(), builder.getInt32(index)});
    for (const Access& access : block.accesses) {
      builder.SetInsertPoint(hook_place(access.instruction));
      hook_access(access, index, builder, runtime);
    }
  }
}

}  // namespace foretrace::pass
