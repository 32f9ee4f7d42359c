// Finds the loops among the pieces of one function. It rebuilds the function's control flow as
// empty LLVM blocks, so that LLVM's analyses apply.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <map>
#include <span>
#include <vector>

#include "tracer/decoder/pieces.h"

namespace foretrace::decoder {

class ControlFlow {
  using Flow = Instruction::Flow;

 public:
  ControlFlow(std::span<const Piece* const> pieces, llvm::LLVMContext& context)
      : module_("", context), builder_(context) {
    auto* function = llvm::Function::Create(llvm::FunctionType::get(builder_.getVoidTy(), false),
                                            llvm::Function::ExternalLinkage, "", module_);
    llvm::BasicBlock* entry = llvm::BasicBlock::Create(context, "", function);
    for (const Piece* piece : pieces) {
      llvm::BasicBlock*& block = at_[piece->address()];
      if (block == nullptr)
        piece_of_[block = llvm::BasicBlock::Create(context, "", function)] = piece;
    }
    connect(entry);
    dominators_.recalculate(*function);
    loops_.analyze(dominators_);
  }

  [[nodiscard]] const llvm::LoopInfo& loops() const { return loops_; }
  [[nodiscard]] const Piece& piece_of(const llvm::BasicBlock* block) const {
    return *piece_of_.at(block);
  }
  [[nodiscard]] llvm::Loop* loop_of(const Piece& piece) const {
    return loops_.getLoopFor(at_.at(piece.address()));
  }

  // Returns whether both ways of the piece's branch stay in its loop.
  [[nodiscard]] bool stays_in_loop(const Piece& piece) const {
    const llvm::Loop* loop = loop_of(piece);
    return loop != nullptr && !loop->isLoopExiting(at_.at(piece.address()));
  }

  // If paths through a loop's body join at this piece, returns the registers that depend on the
  // path: those that the loop writes on only some of its paths.
  [[nodiscard]] std::set<uint32_t> joined_at(const Piece& piece) const {
    const llvm::BasicBlock* block = at_.at(piece.address());
    const llvm::Loop* loop = loop_of(piece);
    const auto is_inside = [&](const llvm::BasicBlock* other) { return loop->contains(other); };
    std::set<uint32_t> registers;
    if (loop == nullptr || !loop->isInnermost() ||
        llvm::count_if(llvm::predecessors(block), is_inside) < 2) {
      return registers;
    }
    llvm::SmallVector<llvm::BasicBlock*, 2> latches;
    loop->getLoopLatches(latches);
    for (const llvm::BasicBlock* other : loop->blocks()) {
      const auto follows = [&](const llvm::BasicBlock* latch) {
        return dominators_.dominates(other, latch);
      };
      if (llvm::all_of(latches, follows)) continue;
      for (const Instruction& each : piece_of(other).instructions) {
        if (!each.uses_vector_registers) registers.insert(each.results.begin(), each.results.end());
      }
    }
    return registers;
  }

 private:
  using Blocks = std::vector<llvm::BasicBlock*>;

  [[nodiscard]] Blocks known_successors(const Piece& piece) const {
    const Instruction& last = piece.last();
    Blocks found;
    const auto add = [&](uint64_t address) {
      if (const auto next = at_.find(address); next != at_.end()) found.push_back(next->second);
    };
    if (last.flow != Flow::kJump && last.flow != Flow::kReturn) add(last.end());
    if (last.target && last.flow != Flow::kCall) add(*last.target);
    return found;
  }

  void lead(llvm::BasicBlock* from, const Blocks& to) {
    builder_.SetInsertPoint(from);
    llvm::IndirectBrInst* jump =
        builder_.CreateIndirectBr(llvm::PoisonValue::get(builder_.getPtrTy()));
    for (llvm::BasicBlock* next : to) jump->addDestination(next);
  }

  // A piece that no direct jump reaches is a case of the nearest jump table before it, or else of
  // the first one. In a function without a table it is another way in.
  void connect(llvm::BasicBlock* entry) {
    std::map<llvm::BasicBlock*, Blocks> next;
    std::set<llvm::BasicBlock*> reached;
    for (const auto& [address, block] : at_) {
      next[block] = known_successors(piece_of(block));
      reached.insert(next[block].begin(), next[block].end());
    }
    next[entry].push_back(at_.begin()->second);
    reached.insert(at_.begin()->second);
    const auto has_table = [&](const auto& placed) {
      const Instruction& last = piece_of(placed.second).last();
      return last.flow == Flow::kJump && !last.target;
    };
    const auto first_table = llvm::find_if(at_, has_table);
    llvm::BasicBlock* origin = first_table == at_.end() ? entry : first_table->second;
    for (const auto& placed : at_) {
      if (!reached.contains(placed.second)) next[origin].push_back(placed.second);
      if (has_table(placed)) origin = placed.second;
    }
    lead(entry, next[entry]);
    for (const auto& [address, block] : at_) lead(block, next[block]);
  }

  llvm::Module module_;
  llvm::IRBuilder<> builder_;
  std::map<uint64_t, llvm::BasicBlock*> at_;
  std::map<const llvm::BasicBlock*, const Piece*> piece_of_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
};

}  // namespace foretrace::decoder
