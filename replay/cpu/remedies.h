// Changes to loops that a what-if study tries with the `overlap` model.
#pragma once

#include <cstdint>
#include <vector>

#include "replay/cpu/access_patterns.h"
#include "replay/cpu/model.h"

namespace foretrace {

// Applies the remedies of `host` that change a thread's misses and access patterns.
void remedy_misses(const ComputeHost& host, BySite& misses, AccessPatterns& patterns);
// Returns, for each step of the program, whether Remedy::kFourChains shortens it. The list is empty
// if no block has that remedy.
std::vector<bool> shortened_steps(const ComputeHost& host);

}  // namespace foretrace
