#include "tracer/decoder/steps.h"

namespace foretrace::decoder {
namespace {

using hooks::Kind;
using hooks::kNoSlot;

class StepWriter {
  using Flow = Instruction::Flow;
  using Work = Instruction::Work;

 public:
  StepWriter(MachineCode& code, bool copies) : code_(code), copies_(copies) {}

  // `needs_flags` says whether a later instruction may read the flags that this one writes.
  void add(const Instruction& instruction, bool needs_flags) {
    Slots results = instruction.results;
    if (!needs_flags) llvm::erase(results, kFlags);
    const auto loads = [](const TracedAccess& access) { return access.is_store == 0; };
    const bool has_load = llvm::any_of(instruction.accesses, loads);
    const bool computes = instruction.work != Work::kNothing;
    const uint32_t first_result = results.empty() ? uint32_t{kComputed} : results.front();
    Slots inputs = instruction.sources;
    if (has_load) inputs.push_back(kLoaded);
    if (instruction.addend + 1U < inputs.size())
      std::swap(inputs[instruction.addend], inputs.back());

    bool has_worked = !computes;
    const auto work = [&] {
      if (!std::exchange(has_worked, true)) add_work(instruction, first_result, inputs);
    };
    const uint32_t loaded = computes || results.empty() ? uint32_t{kLoaded} : first_result;
    const uint32_t stored = computes ? first_result : inputs.empty() ? kNoSlot : inputs.back();
    for (const TracedAccess& access : instruction.accesses) {
      if (!loads(access)) work();
      add_access(instruction, access, loads(access) ? loaded : stored);
    }
    work();
    if (!computes || results.empty()) return;
    for (const uint32_t result : llvm::drop_begin(results))
      emit(Kind::kMove, 0, result, {first_result});
  }

  void add_jump(const Instruction& last, uint8_t fusion, bool stays_in_loop) {
    Slots inputs = last.sources;
    if (last.flow == Flow::kBranch) {
      emit(Kind::kBranch, (stays_in_loop ? 1 : 0) | fusion, kNoSlot, inputs);
    } else if (last.flow == Flow::kReturn || (last.flow == Flow::kJump && last.target)) {
      emit(Kind::kJump, 0, kNoSlot, {});
    } else if (last.flow != Flow::kOn) {
      if (last.flow == Flow::kCall) emit(Kind::kCall, 0, kNoSlot, {});
      if (inputs.empty()) inputs.push_back(kLoaded);
      if (!last.target) emit(Kind::kSwitch, 0, kNoSlot, inputs);
    }
  }

  void emit(Kind kind, int detail, uint32_t result, Slots operands, uint16_t vector_bytes = 0) {
    hooks::Step step{kind, static_cast<uint8_t>(detail), vector_bytes, result, {}};
    while (operands.size() > step.operands.size()) {
      emit(Kind::kMove, 0, kJoined,
           {operands.pop_back_val(), operands.pop_back_val(), operands.pop_back_val()});
      operands.push_back(kJoined);
    }
    llvm::copy(operands, step.operands.begin());
    code_.table.steps.push_back(step);
    code_.forms.push_back(0);
  }

 private:
  void add_work(const Instruction& instruction, uint32_t result, const Slots& inputs) {
    if (instruction.work == Work::kRename)
      return emit(Kind::kMove, hooks::Move::kTakesSlot, result, inputs);
    emit(instruction.kind, 0, result, inputs, instruction.vector_bytes);
    code_.forms.back() = instruction.form;
  }

  // An access has its base register in the first operand, and its index register in the third.
  void add_access(const Instruction& instruction, const TracedAccess& access, uint32_t value) {
    code_.table.accesses.push_back({access.bytes, access.is_store});
    Slots address = instruction.addressing;
    address.resize(2, kNoSlot);
    // Valgrind lists the lanes of a masked move one by one.
    const bool is_further = &access != instruction.accesses.begin() && !instruction.is_gather &&
                            (&access)[-1].is_store == access.is_store;
    const int lane = is_further ? MachineCode::kFurtherLane : 0;
    const uint16_t vector_bytes = access.bytes >= 16 && access.bytes <= 64 ? access.bytes : 0;
    const bool is_float = instruction.uses_vector_registers;
    if (access.is_store != 0) {
      const int streaming = instruction.is_streaming ? MachineCode::kStreaming : 0;
      const int atomic = instruction.is_atomic ? hooks::kAtomic : 0;
      return emit(Kind::kStore, (is_float ? 1 : 0) | lane | streaming | atomic, kNoSlot,
                  {address[0], value, address[1]}, vector_bytes);
    }
    const bool is_folded = !instruction.is_gather &&
                           (instruction.work != Work::kNothing || instruction.flow != Flow::kOn);
    const int copied = instruction.repeats || (copies_ && is_float) ? MachineCode::kCopied : 0;
    emit(is_float ? Kind::kFloatLoad : Kind::kLoad, (is_folded ? 1 : 0) | lane | copied, value,
         {address[0], kNoSlot, address[1]}, vector_bytes);
  }

  MachineCode& code_;
  bool copies_;
};

bool flags_are_read(std::span<const Instruction> later) {
  for (const Instruction& instruction : later) {
    if (llvm::is_contained(instruction.sources, kFlags)) return true;
    if (llvm::is_contained(instruction.results, kFlags)) return false;
  }
  return true;
}

// Returns the operations between a register's value before `body` and its value after it.
uint32_t chain_through(std::span<const Piece* const> body, uint32_t slot) {
  // A depth is 1 plus the number of operations, and 0 for a value that does not depend on `slot`.
  std::map<uint32_t, uint32_t> depths{{slot, 1}};
  const auto deepest = [&](const auto& sources) {
    uint32_t depth = 0;
    for (const uint32_t source : sources) depth = std::max(depth, depths[source]);
    return depth;
  };
  bool only_counts = true;
  for (const Piece* piece : body) {
    for (const Instruction& each : piece->instructions) {
      const uint32_t loaded = deepest(each.addressing);
      uint32_t depth = std::max(deepest(each.sources), loaded > 0 ? loaded + 1 : 0);
      if (depth > 0 && each.work == Instruction::Work::kCompute) ++depth;
      for (const uint32_t result : each.results) depths[result] = depth;
      if (llvm::is_contained(each.results, slot)) {
        only_counts &=
            each.accesses.empty() && (each.kind == Kind::kInteger || each.kind == Kind::kVector);
      }
    }
  }
  const uint32_t operations = std::max(depths[slot], 1U) - 1;
  return only_counts && operations == 1 ? 0 : operations;
}

bool stores_vector(const Instruction& instruction) {
  return instruction.uses_vector_registers &&
         llvm::any_of(instruction.accesses, [](const TracedAccess& each) { return each.is_store; });
}

bool ends_fused(std::span<const Instruction> all) {
  return all.size() >= 2 && all.back().flow == Instruction::Flow::kBranch &&
         all[all.size() - 2].can_fuse;
}

}  // namespace

hooks::Block add_steps(const Piece& piece, const Surroundings& around, MachineCode& code) {
  const size_t earlier_steps = code.table.steps.size();
  StepWriter writer(code, around.is_in_libc && llvm::any_of(piece.instructions, stores_vector));
  for (const uint32_t slot : around.joined) writer.emit(Kind::kMove, 1, slot, {slot});
  hooks::Block block{.untraced = piece.untraced};
  const std::span<const Instruction> all = piece.instructions;
  for (size_t nth = 0; nth < all.size(); ++nth) {
    const Instruction& each = all[nth];
    writer.add(each, flags_are_read(all.subspan(nth + 1)));
    block.accesses += count_of(each.accesses);
    if (each.work != Instruction::Work::kCompute) continue;
    ++block.operations;
    block.flops += each.flops;
    block.divisions +=
        llvm::is_contained({Kind::kIntegerDivision, Kind::kDivision, Kind::kSqrt}, each.kind) ? 1
                                                                                              : 0;
  }
  writer.add_jump(all.back(), ends_fused(all) ? MachineCode::kFused : 0, around.stays_in_loop);
  block.steps = static_cast<uint32_t>(code.table.steps.size() - earlier_steps);
  return block;
}

MachineCode::Layout layout_of(const Piece& piece, MachineCode::Widening widening) {
  const std::span<const Instruction> all = piece.instructions;
  const uint64_t first = piece.address() >> MachineCode::kFetchBits;
  const uint64_t last = (piece.last().end() - 1) >> MachineCode::kFetchBits;
  const auto starting_in = [&](uint64_t line) {
    return static_cast<uint8_t>(std::ranges::count(
        all.first(all.size() - (ends_fused(all) ? 1 : 0)), line,
        [](const Instruction& each) { return each.address >> MachineCode::kFetchBits; }));
  };
  return {static_cast<uint8_t>(last - first), widening, starting_in(first),
          last > first ? starting_in(last) : uint8_t{0}};
}

uint32_t carried_by(std::span<const Piece* const> body) {
  std::set<uint32_t> written;
  for (const Piece* piece : body) {
    for (const Instruction& each : piece->instructions)
      written.insert(each.results.begin(), each.results.end());
  }
  uint32_t longest = 0;
  for (const uint32_t slot : written) longest = std::max(longest, chain_through(body, slot));
  return longest;
}

}  // namespace foretrace::decoder
