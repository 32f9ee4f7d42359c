// A reference is one line touched by an access, so an access that crosses a line makes two.
#pragma once

#include <cstdint>

#include "replay/core/interrupt.h"

namespace foretrace {

template <class Visit>
void each_line(uint64_t address, uint64_t bytes, unsigned line_bits, const Visit& visit) {
  const uint64_t last = (address + bytes - 1) >> line_bits;
  uint64_t line = address >> line_bits;
  visit(line);
  while (line != last) {
    if (++line % (1 << 20) == 0) check_interrupt();
    visit(line);
  }
}

}  // namespace foretrace
