// The OTF2 attributes that a recording carries beyond what Score-P writes.
#pragma once

#include <otf2/OTF2_GeneralDefinitions.h>

#include <array>
#include <cstdint>

namespace foretrace::attributes {

// A recording's attribute ids. Readers go by name.
enum Id : uint8_t { kCallSite, kBlockBytes, kSendMode };

enum class SendMode : uint8_t { kStandard, kSynchronous, kBuffered };

struct Definition {
  const char* name;
  const char* description;
  OTF2_Type type;
};

inline constexpr std::array<Definition, 3> kDefinitions{{
    {"foretrace:call_site", "Where the program made this call", OTF2_TYPE_STRING},
    {"foretrace:block_bytes", "One rank's block in this collective", OTF2_TYPE_UINT64},
    {"foretrace:send_mode", "Of a persistent send: 1 synchronous, 2 buffered", OTF2_TYPE_UINT8},
}};

}  // namespace foretrace::attributes
