// PNCr: a burst is as many random combinations as the receiver was last heard to lack.
#pragma once

#include "replay/network/lossy/generation.h"

namespace foretrace::lossy {

inline uint32_t as_many_as_lack(uint32_t lacking, Odds /*odds*/) { return lacking; }

inline constexpr LinkProtocol kPncr = coded<as_many_as_lack>("pncr");

}  // namespace foretrace::lossy
