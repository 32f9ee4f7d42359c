// What an MPI function is to the replay, by name: traces' own region roles do not suffice.
#pragma once

#include <cstdint>
#include <string_view>

#include "replay/core/op.h"

namespace foretrace {

struct CallClass {
  enum class Kind : uint8_t {
    kCompute,  // user code, and MPI calls that neither move data nor wait
    kInit,
    kFinalize,
    kMessages,    // rightly has no record when the peer or the request is null
    kProbe,       // its waiting is replayed by the receive that follows
    kPoll,        // has no record when it finds nothing
    kRecorded,    // unmodelled unless it has a record
    kUnmodelled,  // whatever its records say
  };

  Kind kind = Kind::kCompute;
  SendMode mode = SendMode::kStandard;
};

CallClass classify(std::string_view function);

}  // namespace foretrace
