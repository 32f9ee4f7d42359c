// Builds an item at the end of a vector. push_back() would copy a struct that was just written
// field by field, which stalls the processor.
#pragma once

namespace foretrace {

[[gnu::flatten]] inline void append(auto& items, auto... fields) { items.emplace_back(fields...); }

}  // namespace foretrace
