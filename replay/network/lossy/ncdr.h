// NCDr: a burst is so many random combinations that, on average, at least those arrive which the
// receiver was last heard to lack. The sender's estimate of the odds has settled at the true ones.
#pragma once

#include <cmath>

#include "replay/network/lossy/generation.h"

namespace foretrace::lossy {

inline uint32_t enough_on_average(uint32_t lacking, Odds odds) {
  // Odds such as 0.8 are a little below their decimal value.
  constexpr double kRounding = 1e-12;
  return static_cast<uint32_t>(std::ceil(lacking / odds.data - kRounding));
}

inline constexpr LinkProtocol kNcdr = coded<enough_on_average>("ncdr");

}  // namespace foretrace::lossy
