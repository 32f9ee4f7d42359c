// Joins the modules (translation units) that a recording ran into one table. Blocks, accesses,
// steps and loops are numbered consecutively across modules. A site is a load or store in the code,
// identified by its number in this table.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "tracer/format/machine_code.h"

namespace foretrace {

class Program {
 public:
  struct Block : hooks::Block {
    uint32_t first_site;
    uint32_t first_step;
    uint32_t words;  // the length of the block's record, without the head word
    // The widest vector of a block in a loop, and 0 outside loops.
    uint16_t vector_bytes;
    bool is_vectorised_loop;
    bool is_machine_code;
    MachineCode::Layout layout;
  };
  struct Site : hooks::Access {
    uint32_t block;
  };
  struct Range {
    uint32_t first;
    uint32_t count;
  };

  // Adds a module unless it is already known, and returns the range of its block numbers. Every
  // thread gets the same range for the same module. Returns nothing if the table is damaged.
  std::optional<Range> add(const std::string& table);

  [[nodiscard]] const std::vector<std::string>& modules() const { return modules_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }
  [[nodiscard]] const std::vector<hooks::Loop>& loops() const { return loops_; }
  [[nodiscard]] size_t step_count() const { return steps_.size(); }
  [[nodiscard]] uint32_t slots() const { return slots_; }
  [[nodiscard]] const char* text(uint32_t offset) const { return &strings_[offset]; }
  [[nodiscard]] std::span<const hooks::Step> steps(const Block& block) const {
    return std::span(steps_).subspan(block.first_step, block.steps);
  }

  // Returns the words of the record that starts with `head`.
  [[nodiscard]] size_t length(uint64_t head) const { return 1 + blocks_[head >> 1].words; }

  // Returns the form of each of the block's steps, as in MachineCode::forms.
  [[nodiscard]] const uint16_t* forms(const Block& block) const {
    return forms_.data() + block.first_step;
  }
  [[nodiscard]] bool has_machine_code() const { return !names_.empty(); }
  // Returns the blocks that a trace of machine code means by this name. An unknown name has none.
  [[nodiscard]] Range named(uint64_t name) const {
    const auto found = names_.find(name);
    return found != names_.end() ? found->second : Range{};
  }

  // Calls visit(site, address, bytes) for each access of the record that was really executed.
  // Returns a pointer to the next record.
  template <class Visit>
  const uint64_t* each_access(const uint64_t* record, const Visit& visit) const {
    const Block& block = blocks_[*record++ >> 1];
    const uint32_t end = block.first_site + block.accesses;
    for (uint32_t site = block.first_site; site < end; ++site) {
      const uint64_t address = *record++;
      const uint64_t bytes = sites_[site].bytes != 0 ? sites_[site].bytes : *record++;
      if (address != 0 && bytes != 0) visit(site, address, bytes);
    }
    return record;
  }
  template <class Visit>
  void each_access(std::span<const uint64_t> records, const Visit& visit) const {
    const uint64_t* end = records.data() + records.size();
    for (const uint64_t* record = records.data(); record != end;) {
      record = each_access(record, visit);
    }
  }

 private:
  Range append(const ModuleTable& module);

  std::map<std::string, Range> known_;
  std::vector<std::string> modules_;
  std::vector<Block> blocks_;
  std::vector<Site> sites_;
  std::vector<hooks::Step> steps_;
  std::vector<uint16_t> forms_;
  std::unordered_map<uint64_t, Range> names_;
  std::vector<hooks::Loop> loops_;
  std::string strings_;
  uint32_t slots_ = hooks::kSharedSlots;
};

}  // namespace foretrace
