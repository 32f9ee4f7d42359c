// Parses, validates and serialises the table of an instrumented module (hooks.h).
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tracer/format/hooks.h"

namespace foretrace {

inline uint32_t words_of(const hooks::Access& access) { return access.bytes == 0 ? 2 : 1; }
inline bool is_access(const hooks::Step& step) {
  return step.kind >= hooks::Kind::kLoad && step.kind <= hooks::Kind::kStore;
}

// Moves `count` items from the start of `bytes` to `items`. Returns false if there are too few.
template <class Item>
bool take_array(std::string_view& bytes, std::vector<Item>& items, size_t count) {
  if (count > bytes.size() / sizeof(Item)) return false;
  items.resize(count);
  bytes.copy(reinterpret_cast<char*>(items.data()), count * sizeof(Item));
  bytes.remove_prefix(count * sizeof(Item));
  return true;
}

uint32_t count_of(const auto& items) { return static_cast<uint32_t>(items.size()); }

std::string bytes_of(const auto& items) {
  return std::string(reinterpret_cast<const char*>(items.data()), std::span(items).size_bytes());
}

struct ModuleTable {
  std::vector<hooks::Block> blocks;
  std::vector<hooks::Access> accesses;
  std::vector<hooks::Step> steps;
  std::vector<hooks::Loop> loops;
  std::string strings;

  static std::optional<ModuleTable> parse(std::string_view bytes) {
    std::vector<hooks::TableHeader> header;
    ModuleTable table;
    if (!take_array(bytes, header, 1) || !take_array(bytes, table.blocks, header[0].blocks) ||
        !take_array(bytes, table.accesses, header[0].accesses) ||
        !take_array(bytes, table.steps, header[0].steps) ||
        !take_array(bytes, table.loops, header[0].loops)) {
      return std::nullopt;
    }
    table.strings = bytes;
    return table.is_valid() ? std::optional(std::move(table)) : std::nullopt;
  }

  [[nodiscard]] std::string bytes() const {
    const hooks::TableHeader header{count_of(blocks), count_of(accesses), count_of(steps),
                                    count_of(loops)};
    return bytes_of(std::array{header}) + bytes_of(blocks) + bytes_of(accesses) + bytes_of(steps) +
           bytes_of(loops) + strings;
  }

  // Returns an upper bound on the module's number of value slots. Each slot that is not shared is a
  // step's result or one of its three operands.
  [[nodiscard]] uint32_t slots() const {
    return hooks::kSharedSlots + 4 * static_cast<uint32_t>(steps.size());
  }

 private:
  [[nodiscard]] bool has(const hooks::Place& place) const {
    return std::max(place.function, place.file) < strings.size();
  }

  [[nodiscard]] bool is_valid() const {
    size_t access = 0;
    size_t step = 0;
    for (const hooks::Block& block : blocks) {
      if (!has(block.place) || (block.loop != hooks::kNoLoop && block.loop >= loops.size()) ||
          block.steps > steps.size() - step ||
          std::ranges::count_if(std::span(steps).subspan(step, block.steps), is_access) !=
              block.accesses ||
          block.accesses >= hooks::kLongestRecord || block.divisions > block.operations) {
        return false;
      }
      access += block.accesses;
      step += block.steps;
    }
    const auto is_step = [&](const hooks::Step& each) {
      return each.kind <= hooks::Kind::kMath &&
             (each.kind != hooks::Kind::kMath || each.detail < hooks::kMathFunctions.size()) &&
             std::max(each.result, std::ranges::max(each.operands)) < slots();
    };
    // A loop must come after its parent loop in the table.
    const auto is_loop = [&](const hooks::Loop& loop) {
      return has(loop.place) && loop.header < blocks.size() &&
             (loop.parent == hooks::kNoLoop || loop.parent < &loop - loops.data());
    };
    return access == accesses.size() && std::ranges::all_of(steps, is_step) &&
           std::ranges::all_of(loops, is_loop);
  }
};

}  // namespace foretrace
