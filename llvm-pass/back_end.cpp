#include "back_end.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/PseudoSourceValue.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/ValueMap.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetLoweringObjectFile.h>
#include <llvm/Target/TargetMachine.h>

#include <map>
#include <string>

#include "tracer/format/hooks.h"

namespace foretrace::pass {
namespace {

#if LLVM_VERSION_MAJOR < 20
using CodeGenerator = llvm::LLVMTargetMachine;
#else
using CodeGenerator = llvm::TargetMachine;
#endif
using hooks::Move;

constexpr llvm::StringLiteral kNote = "foretrace.moves";
constexpr llvm::StringLiteral kPlace = "foretrace.place";

// Returns the spill slot or the constant pool, if the instruction accesses one.
const llvm::PseudoSourceValue* compilers_memory(const llvm::MachineInstr& instruction) {
  for (const llvm::MachineMemOperand* access : instruction.memoperands()) {
    const llvm::PseudoSourceValue* place = access->getPseudoValue();
    const auto* slot = llvm::dyn_cast_if_present<llvm::FixedStackPseudoSourceValue>(place);
    const bool is_spill =
        slot != nullptr &&
        instruction.getMF()->getFrameInfo().isSpillSlotObjectIndex(slot->getFrameIndex());
    if (is_spill || (place != nullptr && place->isConstantPool())) return place;
  }
  return nullptr;
}

bool sets_constant(const llvm::MachineInstr& instruction) {
  const auto is_read = [](const llvm::MachineOperand& each) {
    return each.isReg() && each.getReg() && each.readsReg();
  };
  return instruction.getNumExplicitDefs() == 1 && !instruction.mayLoadOrStore() &&
         llvm::none_of(instruction.operands(), is_read);
}

// Lists the instructions of one machine block.
class Lister {
 public:
  explicit Lister(const llvm::MachineFunction& function) : target_(function.getSubtarget()) {}

  void add(const llvm::MachineInstr& instruction, std::string& moves) {
    if (instruction.isMetaInstruction() || instruction.isTerminator() || instruction.isCall())
      return;
    const bool is_vector = llvm::any_of(instruction.operands(), [&](const auto& each) {
      return each.isReg() && each.getReg() &&
             llvm::StringRef(target_.getRegisterInfo()->getName(each.getReg())).contains("MM");
    });
    const bool saves_register = instruction.getFlag(llvm::MachineInstr::FrameSetup) ||
                                instruction.getFlag(llvm::MachineInstr::FrameDestroy);
    const llvm::PseudoSourceValue* place = compilers_memory(instruction);
    unsigned move = is_vector ? Move::kOfVectors : 0;
    if (place != nullptr || (saves_register && instruction.mayLoadOrStore())) {
      move |= accesses(instruction, saves_register);
      if (place != nullptr && fits_further_registers(place, is_vector)) move |= Move::kAvoidable;
    } else {
      const bool copies = is_copy(instruction) || sets_constant(instruction);
      if (!copies && !computes(instruction)) return;
      move |= Move::kTakesSlot | (copies ? 0 : Move::kComputes) |
              (is_vector && !has("+avx") ? Move::kAvoidable : 0);
    }
    moves.push_back(static_cast<char>(move));
  }

 private:
  [[nodiscard]] bool has(llvm::StringRef feature) const { return target_.checkFeatures(feature); }

  [[nodiscard]] unsigned accesses(const llvm::MachineInstr& instruction,
                                  bool saves_register) const {
    const bool is_folded = !saves_register && !instruction.mayStore() &&
                           !instruction.canFoldAsLoad() &&
                           !instruction.getRestoreSize(target_.getInstrInfo());
    return (instruction.mayLoad() ? Move::kReloads : 0) |
           (instruction.mayStore() ? Move::kSpills : 0) | (is_folded ? 0 : Move::kTakesSlot);
  }

  // LLVM does not mark the copies of integer vectors.
  [[nodiscard]] bool is_copy(const llvm::MachineInstr& instruction) const {
    const llvm::StringRef name = target_.getInstrInfo()->getName(instruction.getOpcode());
    return target_.getInstrInfo()->isCopyInstr(instruction) ||
           (name.contains("MOVDQ") && name.ends_with("rr"));
  }

  // A comparison of integers is taken to fuse with its branch.
  [[nodiscard]] bool computes(const llvm::MachineInstr& instruction) const {
    llvm::StringRef name = target_.getInstrInfo()->getName(instruction.getOpcode());
    name.consume_front("V");
    const bool only_accesses =
        instruction.mayLoadOrStore() && (name.starts_with("MOV") || name.starts_with("BROADCAST"));
    return target_.getTargetTriple().isX86() && !only_accesses && !instruction.isCompare() &&
           !instruction.isPseudo();
  }

  // x86-64 has 16 registers of each class, where AArch64 has about 32, as does AVX-512 for vectors.
  bool fits_further_registers(const llvm::PseudoSourceValue* place, bool is_vector) {
    constexpr size_t kFurtherRegisters = 16;
    if (!target_.getTargetTriple().isX86() || (is_vector && has("+avx512f"))) return false;
    auto& held = held_[is_vector ? 1 : 0];
    if (held.size() < kFurtherRegisters) held.insert(place);
    return held.contains(place);
  }

  const llvm::TargetSubtargetInfo& target_;
  std::array<llvm::SmallPtrSet<const llvm::PseudoSourceValue*, 16>, 2> held_;
};

void note_place(llvm::Instruction& terminator, size_t place) {
  llvm::LLVMContext& context = terminator.getContext();
  llvm::Constant* number = llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), place);
  terminator.setMetadata(kPlace, llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(number)));
}

// The last pass of the back end. It finds the original block of each machine block.
class Reader final : public llvm::MachineFunctionPass {
 public:
  Reader() : MachineFunctionPass(identity) {}

  // The back end splits and merges blocks, so either a block or its terminator may be all that is
  // left of it.
  void follow(llvm::Function& copy, llvm::Function& original) {
    for (auto [own, theirs] : llvm::zip_equal(copy, original)) {
      originals_[&own] = originals_[own.getTerminator()] = theirs.getTerminator();
    }
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    std::map<llvm::Instruction*, std::string> moves;
    for (const llvm::MachineBasicBlock& block : function) {
      const llvm::BasicBlock* basic = block.getBasicBlock();
      if (basic == nullptr) continue;
      llvm::Instruction* original = originals_.lookup(basic->getTerminator());
      if (original == nullptr) original = originals_.lookup(basic);
      if (original == nullptr) continue;
      if (!moves.contains(original)) note_place(*original, moves.size());
      Lister lister(function);
      for (const llvm::MachineInstr& each : block) lister.add(each, moves[original]);
    }
    for (const auto& [terminator, own] : moves) {
      llvm::LLVMContext& context = terminator->getContext();
      if (own.empty()) continue;
      terminator->setMetadata(kNote, llvm::MDNode::get(context, llvm::MDString::get(context, own)));
    }
    return false;
  }

 private:
  struct Unmoved : llvm::ValueMapConfig<const llvm::Value*> {
    static constexpr bool FollowRAUW = false;  // NOLINT(readability-identifier-naming)
  };

  static inline char identity = 0;
  llvm::ValueMap<const llvm::Value*, llvm::Instruction*, Unmoved> originals_;
};

struct Silence final : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo& /*said*/) override { return true; }
};

bool is_optimised(const llvm::Function& function) {
  return !function.isDeclarationForLinker() && !function.hasOptNone();
}

std::unique_ptr<llvm::TargetMachine> machine_for(const llvm::Module& module) {
  std::string cause;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(module.getTargetTriple(), cause);
  const bool is_fixed = module.getPICLevel() == llvm::PICLevel::NotPIC;
  // Each function names its own processor and features.
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      module.getTargetTriple(), "", "", {}, is_fixed ? llvm::Reloc::Static : llvm::Reloc::PIC_,
      module.getCodeModel()));
}

}  // namespace

void ask_back_end(llvm::Module& module) {
  const llvm::Triple triple(module.getTargetTriple());
  if (!(triple.isX86() || triple.isAArch64()) || llvm::none_of(module, is_optimised)) return;
  // In a context of its own, the copy repeats none of the compiler's warnings and remarks.
  llvm::LLVMContext context;
  context.setDiagnosticHandler(std::make_unique<Silence>());
  llvm::SmallString<0> bitcode;
  llvm::raw_svector_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  const auto copy = llvm::cantFail(llvm::parseBitcodeFile({bitcode, "copy"}, context));
  llvm::StripDebugInfo(*copy);

  const std::unique_ptr<llvm::TargetMachine> machine = machine_for(module);
  auto* const generator = static_cast<CodeGenerator*>(machine.get());
  // The manager owns its passes.
  llvm::legacy::PassManager passes;
  llvm::TargetPassConfig* const stages = generator->createPassConfig(passes);
  auto* const made = new llvm::MachineModuleInfoWrapperPass(generator);
  passes.add(new llvm::TargetLibraryInfoWrapperPass(triple));
  passes.add(stages);
  passes.add(made);
  stages->setDisableVerify(true);
  stages->addISelPasses();
  stages->addMachinePasses();
  stages->setInitialized();
  auto* const reader = new Reader();
  passes.add(reader);
  passes.add(llvm::createFreeMachineFunctionPass());
  machine->getObjFileLowering()->Initialize(made->getMMI().getContext(), *machine);

  for (auto [own, original] : llvm::zip(*copy, module)) {
    if (is_optimised(own)) {
      reader->follow(own, original);
    } else {
      own.deleteBody();
    }
  }
  passes.run(*copy);
}

std::optional<uint64_t> back_ends_place(const llvm::BasicBlock& basic) {
  const llvm::MDNode* note = basic.getTerminator()->getMetadata(kPlace);
  if (note == nullptr) return std::nullopt;
  return llvm::mdconst::extract<llvm::ConstantInt>(note->getOperand(0))->getZExtValue();
}

llvm::StringRef back_ends_moves(const llvm::BasicBlock& basic) {
  const llvm::MDNode* note = basic.getTerminator()->getMetadata(kNote);
  return note != nullptr ? llvm::cast<llvm::MDString>(note->getOperand(0))->getString() : "";
}

}  // namespace foretrace::pass
