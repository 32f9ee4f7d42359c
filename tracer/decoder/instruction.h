// Decodes x86-64 instructions into what the core model needs: the kind of work, the registers that
// it reads and writes, and where control goes next.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <optional>

#include "tracer/decoder/forms.h"
#include "tracer/emulator/protocol.h"

namespace foretrace::decoder {

using Slots = llvm::SmallVector<uint32_t, 4>;

// The slots of machine code. The registers follow these, in the order in which they first occur.
enum Slot : uint8_t { kFlags = hooks::kSharedSlots, kLoaded, kComputed, kJoined, kFirstRegister };

struct Instruction {
  enum class Flow : uint8_t { kOn, kBranch, kJump, kCall, kReturn };
  // What the instruction does besides its accesses and its jump.
  enum class Work : uint8_t {
    kNothing,  // a plain load, store or jump
    kRename,   // a copy between registers, a zero idiom or a NOP, which no port executes
    kCompute,
  };

  uint64_t address = 0;
  uint8_t bytes = 1;
  Flow flow = Flow::kOn;
  std::optional<uint64_t> target;  // of a direct jump or call
  Work work = Work::kNothing;
  hooks::Kind kind = hooks::Kind::kInteger;
  uint16_t form = 0;
  uint16_t vector_bytes = 0;
  uint8_t flops = 0;
  uint8_t addend =
      UINT8_MAX;  // which source a multiply-add adds, where an operand in memory is last
  bool uses_vector_registers = false;
  bool is_gather = false;
  bool is_streaming = false;
  bool is_atomic = false;
  bool repeats = false;   // `rep movs` or `rep stos`
  bool can_fuse = false;  // with a conditional branch that follows
  Slots addressing;
  Slots sources;
  Slots results;
  llvm::SmallVector<TracedAccess, 2> accesses;

  [[nodiscard]] uint64_t end() const { return address + bytes; }
};

class Decoder {
 public:
  Decoder(const X86& x86, Forms& forms) : x86_(x86), forms_(forms) {}

  // Decodes the first instruction of `code`. Valgrind has found its accesses.
  Instruction decode(std::string_view code, uint64_t address,
                     llvm::ArrayRef<TracedAccess> accesses);

 private:
  uint32_t slot_of(llvm::MCRegister name);
  void add_register(llvm::MCRegister name, Slots& slots, Instruction& instruction);
  void find_registers(const llvm::MCInst& decoded, Instruction& instruction);

  const X86& x86_;
  Forms& forms_;
  std::map<unsigned, uint32_t> slots_;
  std::vector<bool> is_vector_ = std::vector<bool>(kFirstRegister);
};

}  // namespace foretrace::decoder
