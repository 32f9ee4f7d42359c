// Counts the cycles in which a µop cache delivers the machine code between two jumps.
//
// An entry holds a fixed number of µops from one line of code, and two entries are read in a cycle.
// If the line that a jump leads to needs over two entries, Zen 5 takes three cycles for it, and
// reaches the next line only after them.
#pragma once

#include <algorithm>
#include <utility>

#include "tracer/format/machine_code.h"

namespace foretrace {

class UopCache {
 public:
  explicit UopCache(unsigned entry_size) : entry_size_(entry_size) {}

  void read(const MachineCode::Layout& block) {
    in_line_ += block.first_uops;
    if (block.fetches == 0) return;
    end_line();
    // A whole line holds too many instructions for one entry.
    entries_ += 2 * (block.fetches - 1);
    in_line_ = block.last_uops;
  }

  // A line takes an entry even if only the end of an instruction lies in it.
  void end_line() {
    const unsigned own = std::max((in_line_ + entry_size_ - 1) / entry_size_, 1U);
    if (entries_ == 0) first_entries_ = own;
    entries_ += own;
    in_line_ = 0;
  }

  // Returns the cycles since the last call.
  unsigned take_cycles() {
    const unsigned least = first_entries_ <= 2 ? 0 : entries_ > first_entries_ ? 4 : 3;
    return std::max((std::exchange(entries_, 0) + 1) / 2, least);
  }

 private:
  unsigned entry_size_;
  unsigned in_line_ = 0;
  unsigned entries_ = 0;
  unsigned first_entries_ = 0;
};

}  // namespace foretrace
