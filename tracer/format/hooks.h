// The contract between code that the LLVM pass emits and the runtime that `record` preloads.
//
// An instrumented object file links against no Foretrace library. Its constructor looks up
// kRegisterSymbol with dlsym and registers its Module. If the runtime is not loaded, the Module's
// hooks stay null. A change to this file that gives existing tables another meaning needs a new
// symbol name and a new version of the memory trace.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace foretrace::hooks {

inline constexpr char kRegisterSymbol[] = "foretrace_register_module_v1";

// A thread's buffer of records. At its end, each basic block appends a record: a head word, then
// each access's address, followed by its size if that is known only at run time. An access that did
// not happen has the address 0 or the size 0. The head's upper half is `block << 1 | taken`, where
// `taken` is the outcome of the block's branch. Its lower half is the record's length in words.
struct Buffer {
  uint64_t* cursor;
  // Once the cursor reaches this limit, a block calls `drain` before it writes its record. There is
  // always room for kLongestRecord words past the limit.
  uint64_t* limit;
};
inline constexpr uint32_t kLongestRecord = 256;
inline constexpr unsigned kKeyShift = 32;

// Each instrumented translation unit has one Module. The LLVM pass addresses its fields by offset.
struct Module {
  // Returns the calling thread's buffer. This hook is non-null only while memory is traced, so
  // functions test it to choose their traced copy.
  Buffer* (*enter)();
  // Empties the buffer, and returns the new cursor.
  uint64_t* (*drain)(Buffer*);
  // Labels the MPI call that follows. The plain and the traced copy of a function have different
  // return addresses, so only this label can match a call site of the timing run with the same site
  // in the memory run.
  void (*call_site)(const char* callee, const char* label);
  // The module's table: a TableHeader, then the Blocks, Accesses, Steps, Loops and NUL-terminated
  // strings.
  const char* table;
  uint64_t table_bytes;
  // The process-wide number of the module's first block, which the runtime assigns.
  uint64_t first_block;
};

struct TableHeader {
  uint32_t blocks;
  uint32_t accesses;
  uint32_t steps;
  uint32_t loops;
};

inline constexpr uint32_t kNoLoop = ~uint32_t{0};

// A place in the source code. `function` and `file` are offsets into the module's strings.
struct Place {
  uint32_t function;
  uint32_t file;
  uint32_t line;
};

// Clang's name for the body of an OpenMP parallel region contains this. The pass names such code
// after the function that it came from, and adds this to the name of its first block.
inline constexpr const char* kParallelRegion = ".omp_outlined";

// A basic block, cut after each call. Counts are per execution; a vector operation counts once.
struct Block {
  uint64_t identity;  // a hash of the function's symbol and the block's position in it
  Place place;
  uint32_t loop;      // the innermost enclosing loop, or kNoLoop
  uint32_t accesses;  // a count; the accesses and steps are stored in block order
  uint32_t steps;
  uint32_t operations;  // arithmetic, logic and comparisons, divisions included
  uint32_t divisions;   // divisions, remainders and square roots
  uint32_t flops;       // floating-point results, counting each vector lane
  uint32_t untraced;    // instructions that access memory at addresses the pass cannot trace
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
  kLoad,       // the nth load or store step is the block's nth access
  kFloatLoad,  // a load into a floating-point or vector register
  kStore,
  kJump,
  kBranch,  // a conditional branch, whose outcome is in the record's head
  kSwitch,
  kCall,
  kMath,  // a call of kMathFunctions[detail]
};
inline constexpr auto kKindNames = std::to_array<std::string_view>(
    {"move", "integer", "multiply", "integer_division", "float_add", "float_multiply", "fma",
     "division", "sqrt", "vector", "convert", "load", "float_load", "store", "jump", "branch",
     "switch", "call", "math"});
inline constexpr auto kMathFunctions = std::to_array<std::string_view>(
    {"exp",    "exp2",   "expm1", "log",  "log2", "log10", "log1p", "pow",
     "cbrt",   "hypot",  "fmod",  "sin",  "cos",  "tan",   "asin",  "acos",
     "atan",   "atan2",  "sinh",  "cosh", "tanh", "erf",   "erfc",  "sincos",
     "lgamma", "tgamma", "expf",  "logf", "powf", "sinf",  "cosf"});

// Steps refer to values by slot numbers, which are local to a module. These three slots are shared
// by all modules.
inline constexpr uint32_t kNoSlot = 0;
inline constexpr uint32_t kArgumentSlot = 1;
inline constexpr uint32_t kReturnSlot = 2;
inline constexpr uint32_t kSharedSlots = 3;

// The bits of Step::detail for a kMove that stands for an instruction without dependences.
struct Move {
  static constexpr uint8_t kTakesSlot = 2;  // in dispatch; a load that is folded takes none
  // It loads a spilled value or a constant, or stores a value to spill it. Neither is traced.
  static constexpr uint8_t kReloads = 4;
  static constexpr uint8_t kSpills = 8;
  static constexpr uint8_t kOfVectors = 16;
  // A spill that 16 further registers would avoid, or another instruction that only SSE needs.
  static constexpr uint8_t kAvoidable = 32;
  static constexpr uint8_t kComputes = 64;  // beyond what the other steps of its block account for
};

// The Step::detail of a kFloatAdd that is a minimum or a maximum.
inline constexpr uint8_t kMinimum = 2;

// A bit of the Step::detail of a kDivision or a kSqrt in single precision.
inline constexpr uint8_t kSingle = 4;

// A bit of the Step::detail of a kStore that ends an atomic update.
inline constexpr uint8_t kAtomic = 8;

// One machine operation, as estimated from the LLVM IR, with the slots of its result and of the
// operands that it waits for.
struct Step {
  Kind kind;
  // For kMath, the function's index in kMathFunctions. For other kinds it is 0, or 1 to mark: a
  // load that is folded into the operation that uses it; a store from a vector register; an
  // operation that needs a register copy first; a branch whose two targets are both inside its
  // loop; a move whose value depends on the path taken. Other moves have the bits of Move.
  uint8_t detail;
  uint16_t vector_bytes;  // 0 for a scalar
  uint32_t result;
  // A store has the address and then the value. A multiply-add has its addend last.
  std::array<uint32_t, 3> operands;
};

struct Loop {
  Place place;
  uint32_t parent;
  uint32_t header;
  // The number of operations in the longest loop-carried dependence chain, ignoring induction
  // variables.
  uint32_t carried;
};

}  // namespace foretrace::hooks
