#include "tracer/decoder/instruction.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

namespace foretrace::decoder {
namespace {

using hooks::Kind;
using Flow = Instruction::Flow;
using Work = Instruction::Work;
using Words = std::initializer_list<llvm::StringRef>;

bool starts_with_any(llvm::StringRef name, Words starts) {
  return llvm::any_of(starts, [&](llvm::StringRef start) { return name.starts_with(start); });
}

// `name` is LLVM's name for the instruction, without AVX's leading V.
Kind kind_of(llvm::StringRef name, bool uses_vector_registers) {
  if (!uses_vector_registers) {
    if (starts_with_any(name, {"DIV", "IDIV"})) return Kind::kIntegerDivision;
    return starts_with_any(name, {"MUL", "IMUL"}) ? Kind::kMultiply : Kind::kInteger;
  }
  if (starts_with_any(name, {"FMADD", "FMSUB", "FNMADD", "FNMSUB"})) return Kind::kFma;
  if (name.starts_with("DIV")) return Kind::kDivision;
  if (name.starts_with("SQRT")) return Kind::kSqrt;
  if (starts_with_any(name, {"MUL", "RCP", "RSQRT", "DPP"})) return Kind::kFloatMultiply;
  if (starts_with_any(name, {"CVT", "ROUND"})) return Kind::kConvert;
  const bool adds =
      starts_with_any(name, {"ADD", "SUB", "HADD", "HSUB", "MIN", "MAX", "CMP", "COMI", "UCOMI"});
  return adds ? Kind::kFloatAdd : Kind::kVector;
}

// Returns the mnemonic's last two letters, which give the type of a floating-point instruction.
llvm::StringRef type_of(llvm::StringRef name) {
  return name.take_while([](char letter) { return !llvm::isLower(letter) && letter != '_'; })
      .rtrim('Y')
      .take_back(2);
}

void count_lanes(llvm::StringRef name, Instruction& instruction) {
  const llvm::StringRef type = type_of(name);
  const bool is_scalar = type == "SD" || type == "SS" || name.contains("2S") || name.contains("_F");
  if (is_scalar && !name.starts_with("P") && !name.contains("BROADCAST"))
    instruction.vector_bytes = 0;
  const bool is_flop = instruction.kind >= Kind::kFloatAdd && instruction.kind <= Kind::kSqrt &&
                       !starts_with_any(name, {"CMP", "COMI", "UCOMI"});
  if (!is_flop) return;
  const int lanes = std::max(instruction.vector_bytes / (type == "PS" ? 4 : 8), 1);
  instruction.flops = lanes * (instruction.kind == Kind::kFma ? 2 : 1);
}

Flow flow_of(const llvm::MCInstrDesc& description) {
  if (description.isReturn()) return Flow::kReturn;
  if (description.isCall()) return Flow::kCall;
  if (description.isConditionalBranch()) return Flow::kBranch;
  return description.isBranch() ? Flow::kJump : Flow::kOn;
}

Work work_of(llvm::StringRef name, Instruction& instruction) {
  if (instruction.flow != Flow::kOn) return Work::kNothing;
  Slots& sources = instruction.sources;
  const bool is_zero = starts_with_any(name, {"XOR", "PXOR", "SUB32", "SUB64", "PSUB"}) &&
                       sources.size() == 2 && sources[0] == sources[1];
  if (is_zero || starts_with_any(name, {"NOOP", "ENDBR", "ZEROUPPER", "PREFETCH", "PAUSE"})) {
    sources.clear();
    if (!is_zero) instruction.results.clear();
    return Work::kRename;
  }
  if (instruction.accesses.empty()) {
    const bool copies = name.contains("rr") &&
                        starts_with_any(name, {"MOV32", "MOV64rr", "MOVAP", "MOVUP", "MOVDQ"});
    return copies ? Work::kRename : Work::kCompute;
  }
  // A load into one part of a register merges it with the rest.
  const bool merges =
      instruction.uses_vector_registers && !instruction.results.empty() && !sources.empty();
  const bool moves = starts_with_any(
      name, {"MOV", "PUSH", "POP", "LEAVE", "STOS", "LDDQU", "BROADCAST", "PBROADCASTD",
             "PBROADCASTQ", "EXTRACTF128", "EXTRACTI128", "LD_F", "ST_F", "XSAVE", "XRSTOR"});
  return moves && !merges && !name.starts_with("POPCNT") ? Work::kNothing : Work::kCompute;
}

// Returns the length of the prefixes that LLVM would decode as instructions of their own.
size_t lone_prefixes(std::string_view code) {
  return std::min(code.find_first_not_of('\xF0'), code.size());
}

}  // namespace

// All parts of a register share a slot. Registers of control and status have none.
uint32_t Decoder::slot_of(llvm::MCRegister name) {
  for (const llvm::MCPhysReg wider : x86_.registers->superregs(name)) {
    if (x86_.registers->superregs(wider).empty()) return slot_of(wider);
  }
  const llvm::StringRef text = x86_.registers->getName(name);
  if (text.ends_with("FLAGS")) return kFlags;
  const bool is_vector = starts_with_any(text, {"ZMM", "ST", "FP0", "MM"});
  if (!is_vector && (!text.starts_with("R") || text == "RIP" || text == "RIZ"))
    return hooks::kNoSlot;
  const auto [entry, is_new] = slots_.try_emplace(name.id(), is_vector_.size());
  if (is_new) is_vector_.push_back(is_vector);
  return entry->second;
}

void Decoder::add_register(llvm::MCRegister name, Slots& slots, Instruction& instruction) {
  const uint32_t slot = name.isValid() ? slot_of(name) : hooks::kNoSlot;
  if (slot == hooks::kNoSlot) return;
  slots.push_back(slot);
  if (!is_vector_[slot]) return;
  instruction.uses_vector_registers = true;
  const bool is_wide = x86_.registers->getName(name)[0] == 'Y';
  instruction.vector_bytes = std::max<uint16_t>(instruction.vector_bytes, is_wide ? 32 : 16);
}

void Decoder::find_registers(const llvm::MCInst& decoded, Instruction& instruction) {
  const llvm::MCInstrDesc& description = x86_.instructions->get(decoded.getOpcode());
  const unsigned count = std::min(decoded.getNumOperands(), description.getNumOperands());
  for (unsigned nth = 0; nth < count; ++nth) {
    const llvm::MCOperand& operand = decoded.getOperand(nth);
    const uint8_t type = description.operands()[nth].OperandType;
    if (type == llvm::MCOI::OPERAND_PCREL && operand.isImm()) {
      instruction.target = instruction.end() + operand.getImm();
    }
    if (!operand.isReg()) continue;
    const bool addresses = type == llvm::MCOI::OPERAND_MEMORY && !instruction.accesses.empty();
    Slots& inputs = addresses ? instruction.addressing : instruction.sources;
    add_register(operand.getReg(), nth < description.getNumDefs() ? instruction.results : inputs,
                 instruction);
  }
  // A core keeps track of the stack pointer through pushes, pops, calls and returns without a µop.
  const auto add_implicit = [&](llvm::ArrayRef<llvm::MCPhysReg> names, Slots& slots) {
    for (const llvm::MCPhysReg name : names) {
      if (!llvm::StringRef(x86_.registers->getName(name)).ends_with("SP")) {
        add_register(name, slots, instruction);
      }
    }
  };
  add_implicit(description.implicit_uses(), instruction.sources);
  add_implicit(description.implicit_defs(), instruction.results);
}

Instruction Decoder::decode(std::string_view code, uint64_t address,
                            llvm::ArrayRef<TracedAccess> accesses) {
  Instruction instruction{.address = address};
  instruction.accesses.assign(accesses.begin(), accesses.end());
  llvm::MCInst decoded;
  uint64_t bytes = 0;
  const size_t prefixes = lone_prefixes(code);
  const auto status = x86_.disassembler->getInstruction(
      decoded, bytes, llvm::arrayRefFromStringRef(code.substr(prefixes)), address, llvm::nulls());
  if (status == llvm::MCDisassembler::Fail) return instruction;
  instruction.bytes = prefixes + bytes;
  llvm::StringRef name = x86_.instructions->getName(decoded.getOpcode());
  name.consume_front("V");
  instruction.flow = flow_of(x86_.instructions->get(decoded.getOpcode()));
  find_registers(decoded, instruction);
  // The x87 instructions name the top of their stack only by implication.
  instruction.uses_vector_registers |= name.contains("_F");
  instruction.kind = kind_of(name, instruction.uses_vector_registers);
  instruction.work = work_of(name, instruction);
  count_lanes(name, instruction);
  if (instruction.kind == Kind::kFma)
    instruction.addend = name.contains("231") ? 0 : name.contains("132") ? 1 : 2;
  instruction.is_gather = name.contains("GATHER");
  instruction.is_streaming = name.starts_with("MOVNT");
  // An exchange with memory is locked even without the prefix.
  instruction.is_atomic = prefixes > 0 || code.starts_with("\x66\xF0") || name.starts_with("XCHG");
  instruction.repeats =
      code[0] == '\xF3' && name.size() == 5 && starts_with_any(name, {"MOVS", "STOS"});
  instruction.can_fuse = !instruction.uses_vector_registers &&
                         starts_with_any(name, {"CMP", "TEST", "ADD", "SUB", "AND", "INC", "DEC"});
  if (instruction.work != Work::kCompute) return instruction;
  // node.cpu.convert is the way between the two register files, whatever the instruction.
  const auto is_integer = [&](uint32_t slot) { return slot != kFlags && !is_vector_[slot]; };
  const bool crosses =
      instruction.uses_vector_registers && (llvm::any_of(instruction.sources, is_integer) ||
                                            llvm::any_of(instruction.results, is_integer));
  if (crosses) instruction.kind = Kind::kConvert;
  const Kind timed_as =
      instruction.kind == Kind::kConvert && !crosses ? Kind::kVector : instruction.kind;
  instruction.form = forms_.of(decoded, timed_as, !accesses.empty());
  return instruction;
}

}  // namespace foretrace::decoder
