#include "replay/memory/program.h"

#include <algorithm>
#include <map>

namespace foretrace {
namespace {

// A compiler also packs neighbouring statements into vectors, and those gain nothing from wider
// ones. The body of a vectorised loop is a single block, without scalar floating-point work.
bool is_vectorised_loop(std::span<const hooks::Step> steps, size_t blocks_of_loop) {
  using hooks::Kind;
  return blocks_of_loop == 1 && std::ranges::none_of(steps, [](const hooks::Step& step) {
           const bool computes = step.kind >= Kind::kFloatAdd && step.kind <= Kind::kSqrt;
           return step.vector_bytes == 0 && (computes || step.kind == Kind::kFloatLoad);
         });
}

}  // namespace

std::optional<Program::Range> Program::add(const std::string& table) {
  if (const auto known = known_.find(table); known != known_.end()) return known->second;
  const std::optional<MachineCode> code =
      MachineCode::is_in(table) ? MachineCode::parse(table) : std::nullopt;
  const std::optional<ModuleTable> module = code ? code->table : ModuleTable::parse(table);
  if (!module) return std::nullopt;
  const Range range = append(*module);
  if (code) {
    forms_.insert(forms_.end(), code->forms.begin(), code->forms.end());
    for (const MachineCode::Name& name : code->names) {
      names_[name.hash] = {range.first + name.first, name.count};
    }
    for (uint32_t nth = 0; nth < range.count; ++nth) {
      blocks_[range.first + nth].is_machine_code = true;
      blocks_[range.first + nth].layout = code->layouts[nth];
    }
  }
  forms_.resize(steps_.size());
  modules_.push_back(table);
  return known_[table] = range;
}

Program::Range Program::append(const ModuleTable& module) {
  const Range range{count_of(blocks_), count_of(module.blocks)};
  const auto rebase = [&, first_loop = count_of(loops_)](hooks::Place& place, uint32_t& loop) {
    place.function += count_of(strings_);
    place.file += count_of(strings_);
    if (loop != hooks::kNoLoop) loop += first_loop;
  };

  std::map<uint32_t, size_t> blocks_of_loop;
  for (const hooks::Block& each : module.blocks) ++blocks_of_loop[each.loop];

  auto access = module.accesses.begin();
  uint32_t first_step = count_of(steps_);
  for (const hooks::Block& each : module.blocks) {
    Block block{each, count_of(sites_), first_step, 0, 0, false, false, {}};
    if (each.loop != hooks::kNoLoop) {
      const auto steps = std::span(module.steps).subspan(first_step - count_of(steps_), each.steps);
      for (const hooks::Step& step : steps)
        block.vector_bytes = std::max(block.vector_bytes, step.vector_bytes);
      block.is_vectorised_loop = is_vectorised_loop(steps, blocks_of_loop[each.loop]);
    }
    rebase(block.place, block.loop);
    for (uint32_t nth = 0; nth < each.accesses; ++nth, ++access) {
      sites_.push_back({*access, count_of(blocks_)});
      block.words += words_of(*access);
    }
    first_step += each.steps;
    blocks_.push_back(block);
  }
  for (hooks::Loop loop : module.loops) {
    rebase(loop.place, loop.parent);
    loop.header += range.first;
    loops_.push_back(loop);
  }
  const uint32_t offset = slots_ - hooks::kSharedSlots;
  const auto move = [&](uint32_t& slot) {
    if (slot >= hooks::kSharedSlots) slots_ = std::max(slots_, (slot += offset) + 1);
  };
  for (hooks::Step step : module.steps) {
    move(step.result);
    std::ranges::for_each(step.operands, move);
    steps_.push_back(step);
  }
  strings_.append(module.strings).push_back('\0');
  return range;
}

}  // namespace foretrace
