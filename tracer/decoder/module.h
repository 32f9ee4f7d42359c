// Joins the traced blocks of all files into the module of a recording's machine code.
#pragma once

#include <llvm/Analysis/LoopIterator.h>

#include "tracer/decoder/control_flow.h"
#include "tracer/decoder/object_file.h"
#include "tracer/decoder/steps.h"

namespace foretrace::decoder {

class Module {
 public:
  explicit Module(Decoder& decoder) : decoder_(decoder) {}

  [[nodiscard]] const MachineCode& code() const { return code_; }

  void add(const std::string& path, std::span<const emulator::TracedBlock* const> blocks) {
    ObjectFile file(path);
    std::vector<Located> located;
    for (const emulator::TracedBlock* block : blocks)
      located.push_back({file.address_of(block->offset), block});
    const Pieces pieces = cut_into_pieces(located, decoder_);
    const uint32_t first = count_of(code_.table.blocks);
    for (const MachineCode::Name& name : pieces.names) {
      code_.names.push_back({name.hash, first + name.first, name.count});
    }

    std::map<uint64_t, std::vector<const Piece*>> functions;
    for (const Piece& piece : pieces.all)
      functions[file.function_at(piece.address())].push_back(&piece);
    Found found{file, pieces.all, first, std::vector<Surroundings>(pieces.all.size()),
                std::vector(pieces.all.size(), hooks::kNoLoop)};
    for (const auto& [start, own] : functions) add_loops(own, found);
    const bool has_wider_path = file.has_wider_path();
    for (const Piece& piece : pieces.all) add_block(piece, found, has_wider_path);
  }

 private:
  // One file's pieces, and what is known of each.
  struct Found {
    ObjectFile& file;
    const std::vector<Piece>& pieces;
    uint32_t first_block;
    std::vector<Surroundings> surroundings;
    std::vector<uint32_t> loops;

    [[nodiscard]] uint32_t index(const Piece& piece) const { return &piece - pieces.data(); }
  };

  uint32_t text(const std::string& words) {
    const auto [entry, is_new] = texts_.try_emplace(words, code_.table.strings.size());
    if (is_new) code_.table.strings.append(words).push_back('\0');
    return entry->second;
  }

  hooks::Place place(ObjectFile& file, uint64_t address) {
    const SourcePlace found = file.place_of(address);
    return {text(found.function), text(found.file), found.line};
  }

  void add_loops(std::span<const Piece* const> function, Found& found) {
    const ControlFlow flow(function, context_);
    std::map<const llvm::Loop*, uint32_t> numbers{{nullptr, hooks::kNoLoop}};
    for (llvm::Loop* loop : flow.loops().getLoopsInPreorder()) {
      llvm::LoopBlocksRPO order(loop);
      order.perform(&flow.loops());
      std::vector<const Piece*> body;
      for (const llvm::BasicBlock* block : order) body.push_back(&flow.piece_of(block));
      // The branch that ends a loop has the line of its `for` or `do`.
      const auto tests = [&](const Piece* piece) {
        return flow.loop_of(*piece) == loop && !flow.stays_in_loop(*piece);
      };
      const auto last_test = std::find_if(body.rbegin(), body.rend(), tests);
      const Piece& ending = last_test != body.rend() ? **last_test : *body.back();
      numbers[loop] = count_of(code_.table.loops);
      code_.table.loops.push_back({place(found.file, ending.last().address),
                                   numbers[loop->getParentLoop()],
                                   found.first_block + found.index(*body.front()),
                                   loop->isInnermost() ? carried_by(body) : 0});
    }
    for (const Piece* piece : function) {
      found.loops[found.index(*piece)] = numbers[flow.loop_of(*piece)];
      found.surroundings[found.index(*piece)] = {
          flow.stays_in_loop(*piece), flow.joined_at(*piece),
          llvm::StringRef(found.file.name()).starts_with("libc.so")};
    }
  }

  void add_block(const Piece& piece, Found& found, bool has_wider_path) {
    hooks::Block block = add_steps(piece, found.surroundings[found.index(piece)], code_);
    // Like the pass's, an identity has 53 bits, and a block has the line of its first access.
    block.identity = emulator::hash_of(found.file.name(), piece.address()) >> 11;
    const auto accessing = llvm::find_if(
        piece.instructions, [](const Instruction& each) { return !each.accesses.empty(); });
    block.place = place(
        found.file, accessing != piece.instructions.end() ? accessing->address : piece.address());
    block.loop = found.loops[found.index(piece)];
    code_.table.blocks.push_back(block);
    const bool has_wide_flops = llvm::any_of(piece.instructions, [](const Instruction& each) {
      return each.vector_bytes == 32 && each.flops > 0;
    });
    using Widening = MachineCode::Widening;
    const bool repeats = piece.instructions.size() == 1 && piece.last().repeats;
    const Widening of_vectors =
        has_wider_path && has_wide_flops ? Widening::kVectors : Widening::kNone;
    code_.layouts.push_back(layout_of(piece, repeats ? Widening::kString : of_vectors));
  }

  Decoder& decoder_;
  MachineCode code_;
  llvm::LLVMContext context_;
  llvm::StringMap<uint32_t> texts_;
};

}  // namespace foretrace::decoder
