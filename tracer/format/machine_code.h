// Describes all the machine code that a traced binary ran, as one module. Its steps are the real
// instructions' µops, and its slots are registers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracer/format/module_table.h"

namespace foretrace {

struct MachineCode {
  // The file in a recording's folder `memory` that holds the module.
  static constexpr std::string_view kFileName = "code.ftm";
  static constexpr uint32_t kMostPieces = 64;
  static constexpr unsigned kFetchBits = 6;

  // Further meanings of hooks::Step::detail, as bits.
  static constexpr uint8_t kFused = 2;        // a branch that shares the µop of its comparison
  static constexpr uint8_t kFurtherLane = 2;  // an access in the same µop as the one before
  static constexpr uint8_t kStreaming = 4;    // a store that bypasses the caches
  static constexpr uint8_t kCopied = 4;       // a load of memcpy, whichever path it took

  // A block of a memory trace, which is `count` consecutive blocks of the table. It has several
  // if another jump leads into its middle.
  struct Name {
    uint64_t hash;
    uint32_t first;
    uint32_t count;
  };
  // Where a real core does the work of several of a block's records at once.
  enum class Widening : uint8_t {
    kNone,
    kVectors,  // the library has a path for AVX-512, which it could not take under Valgrind
    kString,   // `rep movs` or `rep stos`, which Valgrind runs element by element
  };
  struct Layout {
    uint8_t fetches;  // the lines of 64 B that the block's instructions reach into after the first
    Widening widening;
    // The instructions that start in the first line, and in the last if that is another. A fused
    // branch is part of its comparison.
    uint8_t first_uops;
    uint8_t last_uops;
  };

  ModuleTable table;
  std::vector<Name> names;
  std::vector<Layout> layouts;  // for each block
  // For each step, its row in the cores' tables of instruction forms. 0 stands for none.
  std::vector<uint16_t> forms;

  static bool is_in(std::string_view bytes) { return bytes.starts_with(kMark); }

  static std::optional<MachineCode> parse(std::string_view bytes) {
    bytes.remove_prefix(kMark.size());
    std::vector<uint32_t> counts;
    MachineCode code;
    if (!take_array(bytes, counts, 3) || !take_array(bytes, code.names, counts[0]) ||
        !take_array(bytes, code.layouts, counts[1]) || !take_array(bytes, code.forms, counts[2])) {
      return std::nullopt;
    }
    code.table = ModuleTable::parse(bytes).value_or(ModuleTable{});
    return code.is_valid() ? std::optional(std::move(code)) : std::nullopt;
  }

  [[nodiscard]] std::string bytes() const {
    const std::array counts{count_of(names), count_of(layouts), count_of(forms)};
    return std::string(kMark) + bytes_of(counts) + bytes_of(names) + bytes_of(layouts) +
           bytes_of(forms) + table.bytes();
  }

 private:
  // No other module starts like this, because it would have 2^32 - 1 blocks.
  static constexpr std::string_view kMark = "\xFF\xFF\xFF\xFF";

  [[nodiscard]] bool is_valid() const {
    const auto is_name = [&](const Name& name) {
      return name.count > 0 && name.count <= kMostPieces &&
             uint64_t{name.first} + name.count <= table.blocks.size();
    };
    return layouts.size() == table.blocks.size() && forms.size() == table.steps.size() &&
           std::ranges::all_of(names, is_name) &&
           std::ranges::all_of(table.accesses, &hooks::Access::bytes);
  }
};

}  // namespace foretrace
