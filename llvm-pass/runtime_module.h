// The hooks::Module of one translation unit: its table, its constructor, and calls to its hooks.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstddef>
#include <utility>

#include "tracer/format/module_table.h"

namespace foretrace::pass {

// A hook, by its offset in hooks::Module.
enum class Hook : uint8_t {
  kEnter = offsetof(hooks::Module, enter),
  kDrain = offsetof(hooks::Module, drain),
  kCallSite = offsetof(hooks::Module, call_site),
};

class RuntimeModule {
 public:
  explicit RuntimeModule(llvm::Module& module);
  static bool exists_in(const llvm::Module& module);
  // Whether the instruction was added to reach a hook, and so is not the program's work.
  static bool is_own(const llvm::Instruction& instruction);

  uint32_t add_string(llvm::StringRef text);
  ModuleTable& table() { return table_; }
  uint32_t add_slot() { return slots_++; }

  llvm::Value* first_block(llvm::IRBuilder<>& builder) const;
  llvm::Value* is_set(llvm::IRBuilder<>& builder, Hook hook) const;
  // Opens a branch before `place` that runs only if `hook` is set, and returns a place in it.
  llvm::Instruction* if_set(llvm::Instruction* place, Hook hook) const;
  llvm::Value* call(llvm::IRBuilder<>& builder, Hook hook,
                    llvm::ArrayRef<llvm::Value*> arguments) const;

  // Takes room for `words` in the buffer, drained first if need be, and returns the room's start.
  llvm::Value* reserve(llvm::IRBuilder<>& builder, llvm::Value* buffer, uint64_t words);
  // The buffer's cursor, and whether it has reached the limit.
  static std::pair<llvm::Value*, llvm::Value*> cursor_of(llvm::IRBuilder<>& builder,
                                                         llvm::Value* buffer);

  static llvm::MDNode* unlikely(llvm::LLVMContext& context);
  // Opens an unlikely branch before `place`, and returns a place in it.
  static llvm::Instruction* rarely(llvm::Value* condition, llvm::Instruction* place);

  // Stores the table and adds the constructor.
  void finish();

 private:
  llvm::Value* field(llvm::IRBuilder<>& builder, size_t offset) const;
  llvm::Value* load(llvm::IRBuilder<>& builder, Hook hook) const;
  llvm::Function* make_reserve();

  llvm::Module& module_;
  llvm::GlobalVariable* descriptor_;
  llvm::Function* reserve_ = nullptr;
  ModuleTable table_;
  uint32_t slots_ = hooks::kSharedSlots;
  llvm::StringMap<uint32_t> string_offsets_;
};

}  // namespace foretrace::pass
