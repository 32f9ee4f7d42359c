// Splits memory accesses into references. A reference is one cache line that an access touches, so
// an access that crosses a line boundary makes two references.
#pragma once

#include <cstdint>
#include <span>

#include "replay/memory/program.h"
#include "replay/support/interrupt.h"

namespace foretrace {

// Calls visit(site, line, bytes) for each cache line that the records touch. An access's first line
// gets all of the access's bytes, and its further lines get 0. `records` is a span, or a pointer to
// one record, whose end is then returned.
template <class Records, class Visit>
auto each_reference(const Program& program, Records records, unsigned line_bits,
                    const Visit& visit) {
  return program.each_access(records, [&](uint32_t site, uint64_t address, uint64_t bytes) {
    const uint64_t offset = address & ((uint64_t{1} << line_bits) - 1);
    uint64_t line = address >> line_bits;
    for (uint64_t more = (offset + bytes - 1) >> line_bits;; --more, bytes = 0) {
      visit(site, line++, bytes);
      if (more == 0) [[likely]] {
        return;
      }
      if (more % (1 << 20) == 0) check_interrupt();
    }
  });
}

// Splits an excerpt's records into the first quarter, which only warms up the caches, and the rest.
inline std::pair<std::span<const uint64_t>, std::span<const uint64_t>> split_warm_up(
    const Program& program, std::span<const uint64_t> records) {
  size_t words = 0;
  while (words < records.size() / 4) words += program.length(records[words]);
  return {records.first(words), records.subspan(words)};
}

}  // namespace foretrace
