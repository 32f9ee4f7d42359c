// The table of link protocols.
#include "replay/lossy/link_protocol.h"

#include <array>

#include "replay/lossy/dorr.h"
#include "replay/lossy/ncdr.h"
#include "replay/lossy/pncr.h"

namespace foretrace::lossy {

std::span<const LinkProtocol> link_protocols() {
  static constexpr std::array kProtocols{kDorr, kPncr, kNcdr};
  return kProtocols;
}

}  // namespace foretrace::lossy
