#include "accesses.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>

namespace foretrace::pass {
namespace {

using Shape = Access::Shape;
using Accesses = llvm::SmallVector<Access, 2>;

Access fixed(llvm::Instruction& instruction, bool is_store, llvm::Value* address,
             llvm::Type* type) {
  return {&instruction, Shape::kFixed, is_store, address, type, nullptr};
}

Access masked(llvm::IntrinsicInst& call, Shape shape, bool is_store) {
  llvm::Type* type = is_store ? call.getArgOperand(0)->getType() : call.getType();
  llvm::Value* mask = call.getArgOperand(call.arg_size() - (is_store ? 1 : 2));
  return {&call, shape, is_store, call.getArgOperand(is_store ? 1 : 0), type, mask};
}

Accesses of_intrinsic(llvm::IntrinsicInst& call) {
  if (auto* bulk = llvm::dyn_cast<llvm::MemIntrinsic>(&call)) {
    const Access store{&call, Shape::kSized, true, bulk->getRawDest(), nullptr, bulk->getLength()};
    auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(bulk);
    if (copy == nullptr) return {store};
    return {{&call, Shape::kSized, false, copy->getRawSource(), nullptr, copy->getLength()}, store};
  }
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::masked_load:
      return {masked(call, Shape::kMasked, false)};
    case llvm::Intrinsic::masked_store:
      return {masked(call, Shape::kMasked, true)};
    case llvm::Intrinsic::masked_gather:
      return {masked(call, Shape::kLanes, false)};
    case llvm::Intrinsic::masked_scatter:
      return {masked(call, Shape::kLanes, true)};
    default:
      return {};
  }
}

Accesses accesses_of(llvm::Instruction& instruction) {
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return {fixed(*load, false, load->getPointerOperand(), load->getType())};
  }
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return {fixed(*store, true, store->getPointerOperand(), store->getValueOperand()->getType())};
  }
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return {fixed(*update, true, update->getPointerOperand(), update->getType())};
  }
  if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    return {fixed(*swap, true, swap->getPointerOperand(), swap->getNewValOperand()->getType())};
  }
  auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return intrinsic == nullptr ? Accesses{} : of_intrinsic(*intrinsic);
}

// Other address spaces are not flat addresses, and scalable vectors have no size yet.
bool can_trace(const Access& access) {
  return access.address->getType()->getPointerAddressSpace() == 0 &&
         (access.type == nullptr || !access.type->isScalableTy());
}

// Target intrinsics and inline assembly that are handed a pointer and use memory.
bool hides_access(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr || !call->mayReadOrWriteMemory()) return false;
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand())) {
    if (assembly->getAsmString().empty()) return false;
  } else if (const llvm::Function* callee = call->getCalledFunction();
             callee == nullptr ||
             !(callee->isTargetIntrinsic() || callee->getName().starts_with("llvm.masked.") ||
               callee->getName().starts_with("llvm.vp."))) {
    return false;
  }
  return llvm::any_of(call->args(), [](const llvm::Use& argument) {
    return argument->getType()->isPtrOrPtrVectorTy();
  });
}

class Hooker {
 public:
  Hooker(const Access& access, uint32_t block, llvm::IRBuilder<>& builder, RuntimeModule& runtime)
      : access_(access), block_(block), builder_(builder), runtime_(runtime) {}

  void fixed() {
    const uint32_t bytes = size_of(access_.type);
    if (bytes == 0) return;
    runtime_.call(builder_, Hook::kAccess, {runtime_.descriptor(), define(bytes), access_.address});
  }

  void sized() {
    range(access_.address, builder_.CreateZExtOrTrunc(access_.extent, builder_.getInt64Ty()));
  }

  // One reference from the first selected lane to the last, as for an unmasked vector.
  void masked() {
    llvm::Value* bits = builder_.CreateBitCast(access_.extent, builder_.getIntNTy(lanes()));
    const auto zeros = [&](llvm::Intrinsic::ID end) {
      return builder_.CreateZExtOrTrunc(
          builder_.CreateBinaryIntrinsic(end, bits, builder_.getFalse()), builder_.getInt64Ty());
    };
    llvm::Value* first = zeros(llvm::Intrinsic::cttz);
    llvm::Value* end = builder_.CreateSub(builder_.getInt64(lanes()), zeros(llvm::Intrinsic::ctlz));
    llvm::Value* count = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, end, first);
    range(builder_.CreateGEP(access_.type->getScalarType(), access_.address, first),
          builder_.CreateMul(count, lane_bytes()));
  }

  void each_lane() {
    for (uint64_t lane = 0; lane < lanes(); ++lane) {
      llvm::Value* selected = builder_.CreateExtractElement(access_.extent, lane);
      range(builder_.CreateExtractElement(access_.address, lane),
            builder_.CreateSelect(selected, lane_bytes(), builder_.getInt64(0)));
    }
  }

 private:
  uint32_t size_of(llvm::Type* type) const {
    return access_.instruction->getModule()->getDataLayout().getTypeStoreSize(type).getFixedValue();
  }
  [[nodiscard]] unsigned lanes() const {
    return llvm::cast<llvm::FixedVectorType>(access_.type)->getNumElements();
  }
  llvm::Value* lane_bytes() { return builder_.getInt64(size_of(access_.type->getScalarType())); }
  llvm::Value* define(uint32_t bytes) {
    return builder_.getInt32(runtime_.add_access({block_, bytes, access_.is_store ? 1U : 0U}));
  }
  void range(llvm::Value* address, llvm::Value* bytes) {
    runtime_.call(builder_, Hook::kRange, {runtime_.descriptor(), define(0), address, bytes});
  }

  const Access& access_;
  uint32_t block_;
  llvm::IRBuilder<>& builder_;
  RuntimeModule& runtime_;
};

}  // namespace

bool collect_accesses(llvm::Instruction& instruction, llvm::SmallVectorImpl<Access>& accesses) {
  const Accesses found = accesses_of(instruction);
  if (found.empty()) return !hides_access(instruction);
  if (!llvm::all_of(found, can_trace)) return false;
  accesses.append(found);
  return true;
}

void hook_access(const Access& access, uint32_t block, llvm::IRBuilder<>& builder,
                 RuntimeModule& runtime) {
  Hooker hooker(access, block, builder, runtime);
  switch (access.shape) {
    case Shape::kFixed:
      hooker.fixed();
      break;
    case Shape::kSized:
      hooker.sized();
      break;
    case Shape::kMasked:
      hooker.masked();
      break;
    case Shape::kLanes:
      hooker.each_lane();
      break;
  }
}

}  // namespace foretrace::pass
