// Tabulates what LLVM's scheduling models say of each form of instruction: its µops, its latency
// and its ports, on each core. A form is an instruction with register operands, because the core
// model times loads and stores itself.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/JSON.h>

#include <map>
#include <vector>

#include "tracer/decoder/x86.h"
#include "tracer/format/hooks.h"

namespace foretrace::decoder {

class Forms {
 public:
  Forms(const X86& x86, llvm::ArrayRef<std::string> cores) : x86_(x86) {
    for (const std::string& name : cores) {
      if (x86.any_core->isCPUStringValid(name)) cores_.emplace(name, x86.core(name));
    }
    for (unsigned opcode = 0; opcode < x86.instructions->getNumOpcodes(); ++opcode) {
      opcodes_[x86.instructions->getName(opcode)] = opcode;
    }
    for (const auto& [kind, name] : kReferences) {
      references_[hooks::kKindNames[static_cast<size_t>(kind)]].push_back(
          number(made_up(opcodes_.lookup(name)), kind));
    }
  }

  // Returns the number of the instruction's form, from 1, or 0 if it has no form with registers.
  uint16_t of(const llvm::MCInst& instruction, hooks::Kind kind, bool accesses_memory) {
    if (!accesses_memory) return number(instruction, kind);
    // In LLVM's names, a lower-case m stands for a memory operand, as in ADD64rm.
    std::string name = x86_.instructions->getName(instruction.getOpcode()).str();
    // A masked store has no form with registers, and takes dozens of µops on some cores.
    if (name.find("MASKMOV") != std::string::npos && name.ends_with("mr"))
      return number(instruction, Kind::kStore);
    const size_t letter = name.find('m');
    if (letter == std::string::npos) return 0;
    name[letter] = 'r';
    const unsigned opcode = opcodes_.lookup(name);
    return opcode != 0 ? number(made_up(opcode), kind) : 0;
  }

  // docs/formats.md describes this document.
  [[nodiscard]] llvm::json::Object tables() const {
    llvm::json::Object cores;
    llvm::json::Object references;
    llvm::json::Array kinds;
    size_t nth = 0;
    for (const auto& [name, core] : cores_) cores[name] = table_of(*core, nth++);
    for (const auto& [kind, forms] : references_) references[llvm::StringRef(kind)] = forms;
    for (const Form& form : forms_) {
      kinds.push_back(llvm::StringRef(hooks::kKindNames[static_cast<size_t>(form.first)]));
    }
    return llvm::json::Object{{"llvm", LLVM_VERSION_STRING},
                              {"kinds", std::move(kinds)},
                              {"references", std::move(references)},
                              {"cores", std::move(cores)}};
  }

 private:
  using Kind = hooks::Kind;
  // A kind of µop, and the scheduling class on each core.
  using Form = std::pair<Kind, std::vector<unsigned>>;

  // The instructions that the keys of node.cpu describe, and that `calibrate` times.
  static constexpr auto kReferences = std::to_array<std::pair<Kind, const char*>>({
      {Kind::kInteger, "ADD64rr"},
      {Kind::kMultiply, "IMUL64rr"},
      {Kind::kIntegerDivision, "DIV64r"},
      {Kind::kFloatAdd, "VADDSDrr"},
      {Kind::kFloatMultiply, "VMULSDrr"},
      {Kind::kFma, "VFMADD231SDr"},
      {Kind::kDivision, "VDIVSDrr"},
      {Kind::kSqrt, "VSQRTSDr"},
      {Kind::kVector, "VPSHUFDri"},
      {Kind::kConvert, "VCVTTSD2SI64rr"},
      {Kind::kConvert, "VCVTSI642SDrr"},
      {Kind::kStore, "VMASKMOVPDYmr"},
  });

  // Returns an instruction whose registers all differ, so that no model takes it for an idiom.
  [[nodiscard]] llvm::MCInst made_up(unsigned opcode) const {
    llvm::MCInst instruction;
    instruction.setOpcode(opcode);
    for (const llvm::MCOperandInfo& operand : x86_.instructions->get(opcode).operands()) {
      instruction.addOperand(operand.RegClass >= 0
                                 ? llvm::MCOperand::createReg(instruction.getNumOperands() + 1)
                                 : llvm::MCOperand::createImm(4));
    }
    return instruction;
  }

  uint16_t number(const llvm::MCInst& instruction, Kind kind) {
    Form form{kind, {}};
    for (const auto& [name, core] : cores_) {
      const llvm::MCSchedModel& model = core->getSchedModel();
      unsigned chosen = x86_.instructions->get(instruction.getOpcode()).getSchedClass();
      while (chosen != 0 && model.getSchedClassDesc(chosen)->isVariant()) {
        chosen = core->resolveVariantSchedClass(chosen, &instruction, x86_.instructions.get(),
                                                model.getProcessorID());
      }
      form.second.push_back(chosen);
    }
    const auto [entry, is_new] = numbers_.try_emplace(form, forms_.size() + 1);
    if (is_new) forms_.push_back(form);
    return entry->second;
  }

  static llvm::json::Value row_of(const llvm::MCSubtargetInfo& core, unsigned chosen) {
    const llvm::MCSchedClassDesc& entry = *core.getSchedModel().getSchedClassDesc(chosen);
    if (chosen == 0 || !entry.isValid()) return nullptr;
    llvm::json::Array uses;
    for (const auto& use :
         llvm::make_range(core.getWriteProcResBegin(&entry), core.getWriteProcResEnd(&entry))) {
      if (use.ReleaseAtCycle > 0) {
        uses.push_back(llvm::json::Array{use.ProcResourceIdx, use.ReleaseAtCycle});
      }
    }
    // The first result is the instruction's own. Further ones are flags, or a product's upper half.
    const int latency =
        entry.NumWriteLatencyEntries > 0 ? core.getWriteLatencyEntry(&entry, 0)->Cycles : 1;
    return llvm::json::Array{int{entry.NumMicroOps}, std::max(latency, 0), std::move(uses)};
  }

  [[nodiscard]] llvm::json::Object table_of(const llvm::MCSubtargetInfo& core, size_t nth) const {
    const llvm::MCSchedModel& model = core.getSchedModel();
    llvm::json::Array units{1};
    for (unsigned group = 1; group < model.getNumProcResourceKinds(); ++group) {
      units.push_back(model.getProcResource(group)->NumUnits);
    }
    llvm::json::Array rows;
    for (const Form& form : forms_) rows.push_back(row_of(core, form.second[nth]));
    return llvm::json::Object{{"ports", std::move(units)}, {"forms", std::move(rows)}};
  }

  const X86& x86_;
  std::map<std::string, std::unique_ptr<llvm::MCSubtargetInfo>> cores_;
  llvm::StringMap<unsigned> opcodes_;
  std::map<Form, uint16_t> numbers_;
  std::vector<Form> forms_;
  std::map<std::string_view, std::vector<uint16_t>> references_;
};

}  // namespace foretrace::decoder
