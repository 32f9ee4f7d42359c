#include "lowering.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>

#include "operations.h"

namespace foretrace::pass {
namespace {

using hooks::Kind;
using Opcode = llvm::Instruction;

Kind plain_kind(const llvm::Type* type) {
  return type->isVectorTy() || type->isFloatingPointTy() ? Kind::kVector : Kind::kInteger;
}

// Returns whether the function's target has a CPU feature. The feature must be one that x86-64-v3
// includes.
bool has(const llvm::Function& function, llvm::StringRef feature) {
  const llvm::StringRef features = function.getFnAttribute("target-features").getValueAsString();
  const llvm::StringRef processor = function.getFnAttribute("target-cpu").getValueAsString();
  return features.contains(feature) || processor == "x86-64-v3" || processor == "x86-64-v4";
}

// Returns whether `user` is a select that computes a floating-point minimum or maximum, which takes
// a single instruction.
bool picks_compared(const llvm::User* user) {
  const auto* select = llvm::dyn_cast<llvm::SelectInst>(user);
  const auto* order =
      select != nullptr ? llvm::dyn_cast<llvm::FCmpInst>(select->getCondition()) : nullptr;
  return order != nullptr && order->isRelational() &&
         llvm::is_contained(order->operands(), select->getTrueValue()) &&
         llvm::is_contained(order->operands(), select->getFalseValue());
}

// Returns whether the back end can fuse `product` and `sum` into a multiply-add. The sum must be
// the product's only user, and the fast-math flags must allow contraction.
bool contracts(const llvm::Value* product, const llvm::Value* sum) {
  const auto* first = llvm::dyn_cast<llvm::BinaryOperator>(product);
  const auto* second = llvm::dyn_cast<llvm::BinaryOperator>(sum);
  if (first == nullptr || second == nullptr || first->getOpcode() != Opcode::FMul ||
      (second->getOpcode() != Opcode::FAdd && second->getOpcode() != Opcode::FSub)) {
    return false;
  }
  const bool other_does = second->getOperand(0) != first && contracts(second->getOperand(0), sum);
  return first->hasOneUse() && first->hasAllowContract() && second->hasAllowContract() &&
         !other_does;
}

Chain of_integer_division(const llvm::Instruction& division) {
  const auto* divisor = llvm::dyn_cast<llvm::Constant>(division.getOperand(1));
  if (divisor == nullptr) return {Kind::kIntegerDivision};
  const Kind plain = plain_kind(division.getType());
  const auto* scalar = llvm::dyn_cast<llvm::ConstantInt>(divisor);
  if (scalar != nullptr && scalar->getValue().isPowerOf2()) return {plain, plain, plain};
  const unsigned opcode = division.getOpcode();
  if (opcode == Opcode::UDiv || opcode == Opcode::SDiv) return {Kind::kMultiply, plain};
  return {Kind::kMultiply, plain, Kind::kMultiply, plain};
}

Chain of_select(const llvm::Instruction& select, bool is_sse) {
  if (picks_compared(&select)) return {Kind::kFloatAdd};
  // SSE2 has no blend instruction, so a select takes three operations: it masks both values and ORs
  // them.
  const Kind plain = plain_kind(select.getType());
  return Chain(is_sse && plain == Kind::kVector ? 3 : 1, plain);
}

// Returns the operations of a vector reduction. It halves the number of lanes in each step, unless
// a floating-point sum must keep its order.
Chain of_reduction(const llvm::IntrinsicInst& call) {
  const auto* vector =
      llvm::dyn_cast<llvm::FixedVectorType>(call.getArgOperand(call.arg_size() - 1)->getType());
  const unsigned lanes = vector != nullptr ? vector->getNumElements() : 2;
  const bool is_float = call.getType()->isFloatingPointTy();
  if (is_float && call.arg_size() == 2 && !call.hasAllowReassoc()) {
    return Chain(lanes, Kind::kFloatAdd);
  }
  Chain chain;
  for (unsigned left = lanes; left > 1; left /= 2) {
    chain.append({Kind::kVector, is_float ? Kind::kFloatAdd : Kind::kVector});
  }
  return chain;
}

}  // namespace

Lowering::Lowering(const llvm::Function& function, const llvm::TargetTransformInfo& target,
                   llvm::ScalarEvolution& evolution)
    : layout_(function.getParent()->getDataLayout()),
      evolution_(evolution),
      register_bytes_(
          std::max<uint64_t>(
              {target.getRegisterBitWidth(llvm::TargetTransformInfo::RGK_FixedWidthVector)
                   .getFixedValue(),
               function.getFnAttributeAsParsedInteger("min-legal-vector-width"), 128}) /
          8),
      is_x86_(llvm::Triple(function.getParent()->getTargetTriple()).isX86()),
      has_fma_(!is_x86_ || has(function, "+fma")),
      is_sse_(is_x86_ && !has(function, "+avx")) {}

std::pair<unsigned, uint16_t> Lowering::registers(const llvm::Type* type) const {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector == nullptr) return {1, 0};
  const uint64_t bytes =
      layout_.getTypeStoreSize(vector->getElementType()) * vector->getNumElements();
  return {llvm::divideCeil(bytes, register_bytes_), std::min(bytes, register_bytes_)};
}

std::pair<unsigned, uint16_t> Lowering::repeats(const llvm::Instruction& instruction,
                                                const Chain& chain) const {
  // A math function or an integer division on a vector runs once for each lane.
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
  if (vector != nullptr && (chain[0] == Kind::kMath || chain[0] == Kind::kIntegerDivision))
    return {vector->getNumElements(), 0};
  // A comparison computes with its operands' type, which is wider than its result.
  const bool narrows = llvm::isa<llvm::CmpInst>(instruction);
  return registers(narrows ? instruction.getOperand(0)->getType() : instruction.getType());
}

bool Lowering::is_counter(llvm::Value& value) const {
  if (!evolution_.isSCEVable(value.getType())) return false;
  const auto* recurrence = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(&value));
  return recurrence != nullptr && recurrence->isAffine();
}

bool Lowering::joins_its_user(const llvm::Instruction& instruction) const {
  if (!is_x86_ || !llvm::isa<llvm::LoadInst>(instruction) || !instruction.hasOneUse()) return false;
  // Before AVX, a vector memory operand must be aligned, so the load is assumed to stay separate.
  if (instruction.getType()->isVectorTy() && register_bytes_ == 16) return false;
  const llvm::Instruction* user = instruction.user_back();
  if (user->getParent() != instruction.getParent() || user->isCast() || !is_operation(*user)) {
    return false;
  }
  // An x86 operation has at most one memory operand. Its last single-use load is taken to be that
  // operand.
  const auto is_single_load = [](const llvm::Use& use) {
    return llvm::isa<llvm::LoadInst>(use) && use->hasOneUse();
  };
  return *llvm::find_if(llvm::reverse(user->operands()), is_single_load) == &instruction;
}

// Returns whether the instruction is likely to be merged into another instruction. For induction
// variables, strength reduction keeps the increment and removes the values derived from the
// variable.
bool Lowering::folds_away(llvm::Instruction& instruction) const {
  const auto used_only_by = [&](const auto& matches) {
    return llvm::all_of(instruction.users(), matches);
  };
  if (llvm::isa<llvm::ICmpInst>(instruction) && !instruction.getType()->isVectorTy()) {
    return instruction.hasOneUse() && llvm::isa<llvm::BranchInst>(instruction.user_back());
  }
  if (llvm::isa<llvm::FCmpInst>(instruction)) return used_only_by(picks_compared);
  if (instruction.getOpcode() == Opcode::FMul) {
    return has_fma_ && instruction.hasOneUse() && contracts(&instruction, instruction.user_back());
  }
  if (instruction.getOpcode() == Opcode::FNeg) {
    return used_only_by([](const llvm::User* user) {
      const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
      return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fmuladd;
    });
  }
  return is_counter(instruction) &&
         used_only_by([](const llvm::User* user) { return !llvm::isa<llvm::PHINode>(user); });
}

Chain Lowering::of_address(llvm::GetElementPtrInst& address) const {
  if (address.getType()->isVectorTy()) return {};
  Chain chain;
  unsigned indices = 0;
  for (auto index = llvm::gep_type_begin(address); index != llvm::gep_type_end(address); ++index) {
    if (llvm::isa<llvm::Constant>(index.getOperand())) continue;
    const uint64_t stride = index.getSequentialElementStride(layout_).getKnownMinValue();
    if (++indices > 1 || stride > 8 || !llvm::isPowerOf2_64(stride)) {
      chain.push_back(Kind::kInteger);
    }
  }
  const bool only_addresses = llvm::all_of(address.users(), [](const llvm::User* user) {
    return llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::GetElementPtrInst>(user);
  });
  if (chain.empty() && !only_addresses) chain.push_back(Kind::kInteger);
  return chain;
}

Chain Lowering::of_intrinsic(const llvm::IntrinsicInst& call) const {
  if (!is_operation(call)) return {};
  if (call.getCalledFunction()->getName().starts_with("llvm.vector.reduce.")) {
    return of_reduction(call);
  }
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::fma:
    case llvm::Intrinsic::fmuladd:
      return has_fma_ ? Chain{Kind::kFma} : Chain{Kind::kFloatMultiply, Kind::kFloatAdd};
    case llvm::Intrinsic::minnum:
    case llvm::Intrinsic::maxnum:
      return {Kind::kFloatAdd};
    case llvm::Intrinsic::floor:
    case llvm::Intrinsic::ceil:
    case llvm::Intrinsic::trunc:
    case llvm::Intrinsic::rint:
    case llvm::Intrinsic::round:
      return {Kind::kConvert};
    case llvm::Intrinsic::smin:
    case llvm::Intrinsic::smax:
    case llvm::Intrinsic::umin:
    case llvm::Intrinsic::umax:
    case llvm::Intrinsic::abs:
      // On scalars, these intrinsics take a comparison and a conditional move.
      return Chain(call.getType()->isVectorTy() ? 1 : 2, plain_kind(call.getType()));
    case llvm::Intrinsic::powi:
      return {Kind::kFloatMultiply, Kind::kFloatMultiply};
    default:
      return {plain_kind(call.getType())};
  }
}

bool Lowering::is_minimum(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call == nullptr ? picks_compared(&instruction)
                         : llvm::is_contained({llvm::Intrinsic::minnum, llvm::Intrinsic::maxnum},
                                              call->getIntrinsicID());
}

unsigned Lowering::addend_of(const llvm::Instruction& sum) {
  return contracts(sum.getOperand(0), &sum) ? 1 : 0;
}

Chain Lowering::chain(llvm::Instruction& instruction) const {
  if (folds_away(instruction)) return {};
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    const llvm::StringRef name = math_name(*call);
    if (!name.empty()) return {name == "sqrt" ? Kind::kSqrt : Kind::kMath};
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(call);
    return intrinsic != nullptr ? of_intrinsic(*intrinsic) : Chain{};
  }
  if (instruction.isIntDivRem()) return of_integer_division(instruction);
  switch (instruction.getOpcode()) {
    case Opcode::GetElementPtr:
      return of_address(llvm::cast<llvm::GetElementPtrInst>(instruction));
    case Opcode::FAdd:
    case Opcode::FSub: {
      const auto joins = [&](const llvm::Use& use) { return contracts(use, &instruction); };
      return {has_fma_ && llvm::any_of(instruction.operands(), joins) ? Kind::kFma
                                                                      : Kind::kFloatAdd};
    }
    case Opcode::FCmp:
      return {Kind::kFloatAdd};
    case Opcode::FMul:
      return {Kind::kFloatMultiply};
    case Opcode::FDiv:
      return {Kind::kDivision};
    case Opcode::FRem:
      return {Kind::kMath};
    case Opcode::Mul:
      return {Kind::kMultiply};
    case Opcode::Select:
      return of_select(instruction, is_sse_);
    case Opcode::ExtractElement: {
      const auto* lane = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
      const bool in_place =
          lane != nullptr && lane->isZero() && instruction.getType()->isFloatingPointTy();
      return in_place ? Chain{} : Chain{Kind::kVector};
    }
    default:
      if (!is_operation(instruction)) return {};
      return {instruction.isCast() ? Kind::kConvert : plain_kind(instruction.getType())};
  }
}

}  // namespace foretrace::pass
