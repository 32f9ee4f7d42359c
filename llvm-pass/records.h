// Makes blocks append their records (hooks.h) to the thread's buffer.
#pragma once

#include "blocks.h"
#include "runtime_module.h"

namespace foretrace::pass {

class Records {
 public:
  // A function that has no traced copy is `guarded`: it tests before each record.
  Records(llvm::Function& function, bool guarded, RuntimeModule& runtime);

  // A hot block tests for room itself. The others call a function, which adds no basic blocks.
  void add(const Block& block, uint32_t index, bool is_hot);
  void finish();

 private:
  void find_buffer(llvm::IRBuilder<>& builder);
  void follow_thread();
  llvm::Value* reserve(llvm::IRBuilder<>& builder, size_t words, bool is_hot);

  llvm::Function& function_;
  bool guarded_;
  RuntimeModule& runtime_;
  llvm::AllocaInst* buffer_;
  llvm::AllocaInst* left_;
  llvm::Value* first_word_ = nullptr;
};

}  // namespace foretrace::pass
