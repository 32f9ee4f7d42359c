// LLVM's description of x86-64: its disassembler, instructions, registers and cores.
#pragma once

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <memory>
#include <string>

#include "base/error.h"

namespace foretrace::decoder {

class X86 {
  // LLVM 22 takes a Triple wherever earlier versions take its text.
#if LLVM_VERSION_MAJOR >= 22
  using Name = llvm::Triple;
#else
  using Name = std::string;
#endif
  Name name_{"x86_64-unknown-linux-gnu"};
  const llvm::Target& target_ = find_target(name_);

  static const llvm::Target& find_target(const Name& name) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86Disassembler();
    std::string error;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(name, error);
    if (target == nullptr) fail(error);
    return *target;
  }

 public:
  [[nodiscard]] std::unique_ptr<llvm::MCSubtargetInfo> core(llvm::StringRef cpu) const {
    return std::unique_ptr<llvm::MCSubtargetInfo>(target_.createMCSubtargetInfo(name_, cpu, ""));
  }

  std::unique_ptr<llvm::MCRegisterInfo> registers{target_.createMCRegInfo(name_)};
  std::unique_ptr<llvm::MCInstrInfo> instructions{target_.createMCInstrInfo()};
  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCAsmInfo> syntax{target_.createMCAsmInfo(*registers, name_, options)};
  std::unique_ptr<llvm::MCSubtargetInfo> any_core = core("x86-64");
  llvm::MCContext context{llvm::Triple(name_), syntax.get(), registers.get(), any_core.get()};
  std::unique_ptr<llvm::MCDisassembler> disassembler{
      target_.createMCDisassembler(*any_core, context)};
};

}  // namespace foretrace::decoder
