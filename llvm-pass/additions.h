// Finds the back end's instructions that a basic block's own steps do not account for, and spreads
// them evenly over the block.
#pragma once

#include <llvm/IR/BasicBlock.h>

#include <array>
#include <vector>

#include "back_end.h"
#include "lowering.h"

namespace foretrace::pass {

class Additions {
 public:
  explicit Additions(const Lowering& lowering) : lowering_(lowering) {}

  // Returns the moves that go before an instruction. Call it for a block's instructions in order.
  llvm::ArrayRef<uint8_t> before(llvm::Instruction& next) {
    if (next.getParent() != basic_) enter(*next.getParent());
    const size_t left = next.isTerminator() ? 1 : instructions_--;
    // A replay fuses a product with a sum only if the sum is the next step.
    const bool is_sum =
        llvm::is_contained({llvm::Instruction::FAdd, llvm::Instruction::FSub}, next.getOpcode());
    const size_t share = is_sum ? 0 : llvm::divideNearest(moves_.size() - given_, left);
    return llvm::ArrayRef(moves_).slice(std::exchange(given_, given_ + share), share);
  }

 private:
  void enter(llvm::BasicBlock& basic) {
    using hooks::Kind, hooks::Move;
    basic_ = &basic;
    instructions_ = given_ = 0;
    // The block's own operations, on integer registers and on vector registers.
    std::array<int64_t, 2> own{};
    for (llvm::Instruction& each : basic) {
      if (llvm::isa<llvm::PHINode>(each) || each.isDebugOrPseudoInst()) continue;
      ++instructions_;
      const Chain chain = lowering_.chain(each);
      for (const Kind kind : chain) {
        own[kind >= Kind::kFloatAdd ? 1 : 0] += lowering_.repeats(each, chain).first;
      }
    }
    moves_.clear();
    for (const uint8_t move : back_ends_moves(basic).bytes()) {
      const bool is_folded = (move & Move::kTakesSlot) == 0;
      const bool computes = (move & Move::kComputes) != 0;
      const bool is_own =
          (computes || is_folded) && own[(move & Move::kOfVectors) != 0 ? 1 : 0]-- > 0;
      if (!is_own || is_folded) moves_.push_back(move);
      if (!is_own && is_folded)
        moves_.push_back(Move::kTakesSlot | Move::kComputes | (move & Move::kOfVectors));
    }
  }

  const Lowering& lowering_;
  const llvm::BasicBlock* basic_ = nullptr;
  std::vector<uint8_t> moves_;
  size_t given_ = 0;
  size_t instructions_ = 0;  // that have yet to get their share
};

}  // namespace foretrace::pass
