// Turns one rank's drafts into operations that can be replayed without looking ahead.
#pragma once

#include <span>

#include "replay/sources/draft.h"
#include "replay/sources/omissions.h"

namespace foretrace {

// Gives each start what its completion knows, a slot for its request, and its sequence number.
void resolve(std::span<DraftStream> threads, Omissions& omissions);

}  // namespace foretrace
