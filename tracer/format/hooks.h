// The contract between code that the LLVM pass emits and the runtime that `record` preloads.
//
// An instrumented object links against nothing of ours. Its constructor looks up kRegisterSymbol
// with dlsym and hands over its Module, whose hooks stay null when no runtime is there. A change
// to anything in this file needs a new symbol name, and a new version of the memory trace.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace foretrace::hooks {

inline constexpr char kRegisterSymbol[] = "foretrace_register_module_v1";

// At its end, a block appends a record to its thread's buffer: a head, then each access's
// address, and after that its size if only the run can tell. An access that did not happen has the
// address 0 or the size 0. The head's upper half is `block << 1 | taken`, and its lower half is the
// record's length in words.
struct Buffer {
  uint64_t* cursor;
  // From here on, a block calls `drain` first. kLongestRecord more words always fit.
  uint64_t* limit;
};
inline constexpr uint32_t kLongestRecord = 256;
inline constexpr unsigned kKeyShift = 32;

// One for each translation unit. The pass addresses the fields by offset.
struct Module {
  // Non-null only while memory is traced; functions test it to choose their traced copy.
  Buffer* (*enter)();
  // Returns the new cursor.
  uint64_t* (*drain)(Buffer*);
  // Names the MPI call that follows. The plain and the traced copy of a function have different
  // return addresses, so only this label can pair the timing run with the memory run.
  void (*call_site)(const char* callee, const char* label);
  // TableHeader, then its Blocks, Accesses, Steps, Loops and NUL-terminated strings.
  const char* table;
  uint64_t table_bytes;
  // Set by the runtime, to number blocks across the process.
  uint64_t first_block;
};

struct TableHeader {
  uint32_t blocks;
  uint32_t accesses;
  uint32_t steps;
  uint32_t loops;
};

inline constexpr uint32_t kNoLoop = ~uint32_t{0};

// Offsets into the strings, and a line.
struct Place {
  uint32_t function;
  uint32_t file;
  uint32_t line;
};

// A basic block, cut after each call. Counts are per execution; a vector operation counts once.
struct Block {
  uint64_t identity;  // a hash of its function's symbol and its position there
  Place place;
  uint32_t loop;      // the innermost around it
  uint32_t accesses;  // they follow those of the block before, and so do the steps
  uint32_t steps;
  uint32_t operations;  // arithmetic, logic and comparisons, divisions included
  uint32_t divisions;   // divisions, remainders and square roots
  uint32_t flops;       // floating-point results, counting each vector lane
  uint32_t untraced;    // instructions that touch memory at addresses that the pass cannot tell
};

inline constexpr uint32_t kLargestFixedAccess = 1 << 16;

struct Access {
  uint32_t bytes;  // 0 where the size is given at run time
  uint32_t is_store;
};

enum class Kind : uint8_t {
  kMove,  // no instruction: it only passes on a dependence
  kInteger,
  kMultiply,
  kIntegerDivision,
  kFloatAdd,
  kFloatMultiply,
  kFma,
  kDivision,
  kSqrt,
  kVector,  // other work in vector registers: logic, shuffles, integer lanes
  kConvert,
  kLoad,       // loads and stores stand for their block's accesses, in order
  kFloatLoad,  // into a vector register
  kStore,
  kJump,
  kBranch,  // two ways; the record says which
  kSwitch,
  kCall,
  kMath,  // a call of kMathFunctions[detail]
};
inline constexpr auto kKindNames = std::to_array<std::string_view>(
    {"move", "integer", "multiply", "integer_division", "float_add", "float_multiply", "fma",
     "division", "sqrt", "vector", "convert", "load", "float_load", "store", "jump", "branch",
     "switch", "call", "math"});
inline constexpr auto kMathFunctions = std::to_array<std::string_view>(
    {"exp",   "exp2", "expm1", "log", "log2", "log10",  "log1p",  "pow",   "cbrt",
     "hypot", "fmod", "sin",   "cos", "tan",  "asin",   "acos",   "atan",  "atan2",
     "sinh",  "cosh", "tanh",  "erf", "erfc", "sincos", "lgamma", "tgamma"});

// A value lives in a slot of its module. These three are the same in all modules.
inline constexpr uint32_t kNoSlot = 0;
inline constexpr uint32_t kArgumentSlot = 1;
inline constexpr uint32_t kReturnSlot = 2;
inline constexpr uint32_t kSharedSlots = 3;

// One machine operation, as far as the IR can tell, and the values that it waits for.
struct Step {
  Kind kind;
  // Of a call of libm, its index. Otherwise 1 for: a load that is part of the operation that uses
  // it; a store from a vector register; an operation that needs a copy between registers first; a
  // branch whose two ways stay in its loop; a move whose value depends on the way that was taken.
  uint8_t detail;
  uint16_t vector_bytes;  // 0 for a scalar
  uint32_t result;
  std::array<uint32_t, 3> operands;  // a store's are its address and its value
};

struct Loop {
  Place place;
  uint32_t parent;
  uint32_t header;
  // The operations in the longest chain from one iteration to the next, counters aside.
  uint32_t carried;
};

}  // namespace foretrace::hooks
