// Describes a function's blocks as steps (hooks.h): the machine operations in each block, and the
// values that each operation waits for.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <algorithm>

#include "additions.h"
#include "blocks.h"
#include "lowering.h"
#include "operations.h"
#include "runtime_module.h"

namespace foretrace::pass {

inline uint8_t math_function(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const std::string name = call != nullptr ? math_name(*call).str() : "fmod";
  const auto* single = llvm::find(hooks::kMathFunctions, name + "f");
  const bool is_single =
      single != hooks::kMathFunctions.end() && instruction.getType()->getScalarType()->isFloatTy();
  return (is_single ? single : llvm::find(hooks::kMathFunctions, name)) -
         hooks::kMathFunctions.begin();
}

class Dataflow {
  using Kind = hooks::Kind;

 public:
  Dataflow(const Lowering& lowering, const llvm::LoopInfo& loops, RuntimeModule& runtime)
      : lowering_(lowering), loops_(loops), runtime_(runtime) {}

  // Appends the block's steps and accesses to the module's table.
  void add(const Block& block) {
    enter(*block.instructions.front());
    const Access* access = block.accesses.begin();
    for (llvm::Instruction* instruction : block.instructions) {
      add_back_ends_share(*instruction);
      const Access* first = access;
      for (; access != block.accesses.end() && access->instruction == instruction; ++access) {
        add_access(*access);
      }
      if (leaves_block(*instruction)) {
        emit(Kind::kCall, hooks::kArgumentSlot, operands(*instruction));
        emit(Kind::kMove, hooks::kReturnSlot, {hooks::kArgumentSlot});
      } else if (first == access && !instruction->isTerminator()) {
        add_operation(*instruction);
      }
      if (instruction->isTerminator()) add_terminator(*instruction);
    }
  }

  // Returns the number of operations in the loop's longest loop-carried dependence chain
  // (hooks::Loop::carried). Dependences through memory are left out, since they are known only at
  // run time.
  [[nodiscard]] uint32_t carried_by(llvm::Loop& loop) const {
    constexpr size_t kMostPhis = 64;
    llvm::LoopBlocksRPO order(&loop);
    order.perform(&loops_);
    uint32_t longest = 0;
    size_t tried = 0;
    for (llvm::PHINode& phi : loop.getHeader()->phis()) {
      if (lowering_.is_counter(phi) || ++tried > kMostPhis) continue;
      // A value's depth is 1 plus the number of operations between the phi and the value. A depth
      // of 0 means that the value does not depend on the phi.
      llvm::DenseMap<const llvm::Value*, uint32_t> depth{{&phi, 1}};
      const auto deepest_operand = [&](const llvm::Instruction& instruction) {
        uint32_t deepest = 0;
        for (const llvm::Value* each : instruction.operands()) {
          deepest = std::max(deepest, depth.lookup(each));
        }
        return deepest;
      };
      for (llvm::BasicBlock* basic : order) {
        for (llvm::Instruction& instruction : *basic) {
          const uint32_t deepest = deepest_operand(instruction);
          if (deepest == 0 || &instruction == &phi) continue;
          const bool works =
              llvm::isa<llvm::LoadInst>(instruction) || !lowering_.chain(instruction).empty();
          depth[&instruction] = deepest + (works ? 1 : 0);
        }
      }
      longest = std::max(longest, std::max(deepest_operand(phi), 1U) - 1);
    }
    return longest;
  }

 private:
  using Slots = llvm::SmallVector<uint32_t, 4>;

  uint32_t slot(const llvm::Value* value) {
    if (llvm::isa_and_present<llvm::InvokeInst>(value) &&
        leaves_block(*llvm::cast<llvm::Instruction>(value))) {
      return hooks::kReturnSlot;
    }
    if (!llvm::isa_and_present<llvm::Instruction, llvm::Argument>(value) ||
        llvm::isa<llvm::AllocaInst>(value) || value->getType()->isVoidTy()) {
      return hooks::kNoSlot;
    }
    uint32_t& found = slots_[value];
    return found != hooks::kNoSlot ? found : found = runtime_.add_slot();
  }

  uint32_t incoming(const llvm::PHINode& phi) {
    uint32_t& found = incoming_[&phi];
    return found != hooks::kNoSlot ? found : found = runtime_.add_slot();
  }

  Slots operands(const llvm::Instruction& instruction) {
    Slots found;
    for (const llvm::Value* operand : instruction.operands()) {
      if (!llvm::isa<llvm::Function>(operand)) found.push_back(slot(operand));
    }
    return found;
  }

  uint32_t emit(hooks::Kind kind, uint32_t result, Slots operands, uint16_t vector_bytes = 0) {
    hooks::Step step{kind, 0, vector_bytes, result, {}};
    while (operands.size() > step.operands.size()) {
      const Slots last{operands.pop_back_val(), operands.pop_back_val(), operands.pop_back_val()};
      operands.push_back(emit(Kind::kMove, runtime_.add_slot(), last));
    }
    llvm::copy(operands, step.operands.begin());
    runtime_.table().steps.push_back(step);
    return result;
  }

  void detail_last(uint8_t detail) { runtime_.table().steps.back().detail = detail; }

  // Emits the moves that bring values into a block: the function's arguments, the phi inputs from
  // the preceding block, or the result of the preceding call.
  void enter(const llvm::Instruction& first) {
    const llvm::BasicBlock& basic = *first.getParent();
    const llvm::Instruction* before = first.getPrevNode();
    if (before != nullptr && !llvm::isa<llvm::PHINode>(before) && !before->isEHPad()) {
      if (leaves_block(*before) && !before->use_empty()) {
        emit(Kind::kMove, slot(before), {hooks::kReturnSlot});
      }
      return;
    }
    for (const llvm::PHINode& phi : basic.phis()) {
      emit(Kind::kMove, slot(&phi), {incoming(phi)});
      const llvm::Loop* loop = loops_.getLoopFor(&basic);
      detail_last(!loops_.isLoopHeader(&basic) || loop->getLoopLatch() == nullptr);
    }
    if (&basic != basic.getParent()->getEntryBlock().getSingleSuccessor()) return;
    for (const llvm::Argument& argument : basic.getParent()->args()) {
      if (!argument.use_empty()) emit(Kind::kMove, slot(&argument), {hooks::kArgumentSlot});
    }
  }

  void add_back_ends_share(llvm::Instruction& next) {
    for (const uint8_t move : additions_.before(next)) {
      emit(Kind::kMove, hooks::kNoSlot, {});
      detail_last(move);
    }
  }

  void add_access(const Access& access) {
    const llvm::Instruction& instruction = *access.instruction;
    const bool is_whole = access.type != nullptr && access.shape != Access::Shape::kLanes;
    const uint16_t vector_bytes = is_whole ? lowering_.registers(access.type).second : 0;
    const uint32_t address = slot(access.index != nullptr ? access.index : access.address);
    const bool is_whole_number = access.type != nullptr && access.type->isIntOrPtrTy();
    const bool is_update = llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction);
    Slots lanes;
    for (unsigned lane = 0; lane < access.entries(); ++lane) {
      runtime_.table().accesses.push_back(access.entry());
      const uint32_t result = access.entries() == 1 ? slot(&instruction) : runtime_.add_slot();
      lanes.push_back(
          access.is_store
              ? emit(Kind::kStore, result, {address, slot(instruction.getOperand(0))}, vector_bytes)
              : emit(is_whole_number ? Kind::kLoad : Kind::kFloatLoad, result, {address},
                     vector_bytes));
      detail_last(access.is_store ? (is_whole_number ? 0 : 1) | (is_update ? hooks::kAtomic : 0)
                                  : access.entries() == 1 && lowering_.joins_its_user(instruction));
    }
    if (lanes.size() > 1 && !access.is_store) emit(Kind::kVector, slot(&instruction), lanes);
  }

  void add_operation(llvm::Instruction& instruction) {
    const Chain chain = lowering_.chain(instruction);
    const uint32_t result = slot(&instruction);
    Slots inputs = operands(instruction);
    if (chain.empty()) {
      if (result != hooks::kNoSlot) emit(Kind::kMove, result, inputs);
      return;
    }
    const auto [copies, vector_bytes] = lowering_.repeats(instruction, chain);
    // If a multiply-add is not fused, its multiplication does not wait for the addend.
    const bool splits_fma = chain.size() == 2 && chain[1] == Kind::kFloatAdd && inputs.size() > 2 &&
                            chain[0] == Kind::kFloatMultiply;
    const uint32_t addend = splits_fma ? std::exchange(inputs[2], hooks::kNoSlot) : hooks::kNoSlot;
    if (chain[0] == Kind::kFma && inputs.size() == 2) {
      const unsigned added = Lowering::addend_of(instruction);
      inputs = {inputs[1 - added], hooks::kNoSlot, inputs[added]};
    }
    const uint8_t of_sum = Lowering::is_minimum(instruction) ? hooks::kMinimum : 0;
    if (of_sum != 0 && llvm::isa<llvm::SelectInst>(instruction)) inputs[0] = hooks::kNoSlot;
    const bool divides_singles = (chain[0] == Kind::kDivision || chain[0] == Kind::kSqrt) &&
                                 instruction.getType()->getScalarType()->isFloatTy();
    const uint8_t of_operation = divides_singles ? hooks::kSingle : of_sum;
    const uint8_t detail = chain[0] == Kind::kMath ? math_function(instruction) : of_operation;
    for (const auto& [nth, kind] : llvm::enumerate(chain)) {
      const uint32_t made = nth + 1 == chain.size() ? result : runtime_.add_slot();
      for (unsigned copy = 1; copy <= copies; ++copy) {
        emit(kind, copy == copies ? made : hooks::kNoSlot, inputs, vector_bytes);
        detail_last(nth == 0 ? detail : 0);
      }
      inputs = {made, addend};
    }
  }

  void add_terminator(const llvm::Instruction& terminator) {
    const llvm::BasicBlock* basic = terminator.getParent();
    llvm::SmallPtrSet<const llvm::BasicBlock*, 4> seen;
    for (const llvm::BasicBlock* next : llvm::successors(basic)) {
      if (!seen.insert(next).second) continue;
      for (const llvm::PHINode& phi : next->phis()) {
        emit(Kind::kMove, incoming(phi), {slot(phi.getIncomingValueForBlock(basic))});
      }
    }
    if (llvm::isa<llvm::ReturnInst>(terminator)) {
      emit(Kind::kMove, hooks::kReturnSlot, operands(terminator));
      emit(Kind::kJump, hooks::kNoSlot, {});
    } else if (llvm::isa<llvm::SwitchInst, llvm::IndirectBrInst>(terminator)) {
      emit(Kind::kSwitch, hooks::kNoSlot, {slot(terminator.getOperand(0))});
    } else if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&terminator);
               branch != nullptr && branch->isConditional()) {
      emit(Kind::kBranch, hooks::kNoSlot, {slot(branch->getCondition())});
      const llvm::Loop* loop = loops_.getLoopFor(basic);
      detail_last(loop != nullptr && !loop->isLoopExiting(basic));
    }
  }

  const Lowering& lowering_;
  Additions additions_{lowering_};
  const llvm::LoopInfo& loops_;
  RuntimeModule& runtime_;
  llvm::DenseMap<const llvm::Value*, uint32_t> slots_;
  // For each phi, the slot in which the preceding block leaves the phi's next value.
  llvm::DenseMap<const llvm::PHINode*, uint32_t> incoming_;
};

}  // namespace foretrace::pass
