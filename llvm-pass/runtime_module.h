// The hooks::Module of one translation unit: its table, its constructor, and calls to its hooks.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstddef>
#include <string>
#include <vector>

#include "tracer/format/hooks.h"

namespace foretrace::pass {

// A hook, by its offset in hooks::Module.
enum class Hook : uint8_t {
  kBlock = offsetof(hooks::Module, block),
  kAccess = offsetof(hooks::Module, access),
  kRange = offsetof(hooks::Module, range),
  kCallSite = offsetof(hooks::Module, call_site),
};

class RuntimeModule {
 public:
  explicit RuntimeModule(llvm::Module& module);
  static bool exists_in(const llvm::Module& module);
  // Whether the instruction was added to reach a hook, and so is not the program's work.
  static bool is_own(const llvm::Instruction& instruction);

  uint32_t add_string(llvm::StringRef text);
  uint32_t add_block(const hooks::Block& block);
  uint32_t add_access(const hooks::Access& access);

  [[nodiscard]] llvm::Value* descriptor() const { return descriptor_; }
  llvm::Value* is_set(llvm::IRBuilder<>& builder, Hook hook) const;
  // Opens a branch before `place` that runs only if `hook` is set, and returns a place in it.
  llvm::Instruction* if_set(llvm::Instruction* place, Hook hook) const;
  void call(llvm::IRBuilder<>& builder, Hook hook, llvm::ArrayRef<llvm::Value*> arguments) const;

  // Stores the table and adds the constructor.
  void finish();

 private:
  llvm::Value* field(llvm::IRBuilder<>& builder, size_t offset) const;
  llvm::Value* load(llvm::IRBuilder<>& builder, Hook hook) const;
  [[nodiscard]] std::string table() const;

  llvm::Module& module_;
  llvm::GlobalVariable* descriptor_;
  std::vector<hooks::Block> blocks_;
  std::vector<hooks::Access> accesses_;
  std::string strings_;
  llvm::StringMap<uint32_t> string_offsets_;
};

}  // namespace foretrace::pass
