#include "replay/memory/program.h"

#include <algorithm>

namespace foretrace {

std::optional<Program::Range> Program::add(const std::string& table) {
  if (const auto known = known_.find(table); known != known_.end()) return known->second;
  const std::optional<ModuleTable> module = ModuleTable::parse(table);
  if (!module) return std::nullopt;
  const auto count = [](const auto& items) { return static_cast<uint32_t>(items.size()); };
  const Range range{count(blocks_), count(module->blocks)};
  const auto rebase = [&, first_loop = count(loops_)](hooks::Place& place, uint32_t& loop) {
    place.function += count(strings_);
    place.file += count(strings_);
    if (loop != hooks::kNoLoop) loop += first_loop;
  };

  auto access = module->accesses.begin();
  uint32_t first_step = count(steps_);
  for (const hooks::Block& each : module->blocks) {
    Block block{each, count(sites_), first_step, 0};
    rebase(block.place, block.loop);
    for (uint32_t nth = 0; nth < each.accesses; ++nth, ++access) {
      sites_.push_back({*access, count(blocks_)});
      block.words += words_of(*access);
    }
    first_step += each.steps;
    blocks_.push_back(block);
  }
  for (hooks::Loop loop : module->loops) {
    rebase(loop.place, loop.parent);
    loop.header += range.first;
    loops_.push_back(loop);
  }
  const uint32_t offset = slots_ - hooks::kSharedSlots;
  const auto move = [&](uint32_t& slot) {
    if (slot >= hooks::kSharedSlots) slots_ = std::max(slots_, (slot += offset) + 1);
  };
  for (hooks::Step step : module->steps) {
    move(step.result);
    std::ranges::for_each(step.operands, move);
    steps_.push_back(step);
  }
  strings_.append(module->strings).push_back('\0');
  modules_.push_back(table);
  return known_[table] = range;
}

}  // namespace foretrace
