// A thread's operations as a trace gives them, before requests are paired with their completions.
#pragma once

#include <cstdint>
#include <vector>

#include "replay/core/source.h"

namespace foretrace {

struct Draft {
  enum class Role : uint8_t {
    kWhole,      // blocking
    kStarts,     // of a receive or a collective, nothing but the kind is known yet
    kCompletes,  // `op` is what the start turned out to be; kPause if it came to nothing
  };

  Op op;
  Role role = Role::kWhole;
  uint64_t request = 0;
  Time at{};
};

struct DraftStream {
  Stream stream;
  std::vector<Draft> drafts;
};

}  // namespace foretrace
