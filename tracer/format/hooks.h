// The contract between code that the LLVM pass emits and the runtime that `record` preloads.
//
// An instrumented object links against nothing of ours. Its constructor looks up kRegisterSymbol
// with dlsym and hands over its Module, whose hooks stay null when no runtime is there. A change
// to anything in this file needs a new symbol name, and a new version of the memory trace.
#pragma once

#include <cstdint>

namespace foretrace::hooks {

inline constexpr char kRegisterSymbol[] = "foretrace_register_module_v1";

// One for each translation unit. The pass addresses the fields by offset.
struct Module {
  // Non-null only while memory is traced; functions test it to choose their traced copy.
  void (*block)(const Module*, uint32_t block);
  void (*access)(const Module*, uint32_t access, const void* address);
  // An access whose size is known only at run time. Size 0 means that it did not happen.
  void (*range)(const Module*, uint32_t access, const void* address, uint64_t bytes);
  // Names the MPI call that follows. The plain and the traced copy of a function have different
  // return addresses, so only this label can pair the timing run with the memory run.
  void (*call_site)(const char* callee, const char* label);
  // TableHeader, then its Blocks, its Accesses and its NUL-terminated strings.
  const char* table;
  uint64_t table_bytes;
  // Set by the runtime, to number blocks and accesses across the process.
  uint32_t serial;
  uint32_t first_block;
  uint32_t first_access;
};

struct TableHeader {
  uint32_t blocks;
  uint32_t accesses;
};

// A basic block, cut after each call. Counts are per execution; a vector operation counts once.
struct Block {
  uint32_t function;  // offset into the strings
  uint32_t file;      // offset into the strings
  uint32_t line;
  uint32_t operations;  // arithmetic, logic and comparisons, divisions included
  uint32_t divisions;   // divisions, remainders and square roots
  uint32_t flops;       // floating-point results, counting each vector lane
  uint32_t untraced;    // instructions that touch memory at addresses that the pass cannot tell
};

struct Access {
  uint32_t block;
  uint32_t bytes;  // 0 where the size is given at run time
  uint32_t is_store;
};

}  // namespace foretrace::hooks
