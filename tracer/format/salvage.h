// Finds the whole events in the last chunk of a file whose writer was killed.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "tracer/format/event_encoding.h"

namespace foretrace::otf2 {

// The bytes up to the end of the last whole event, and the number of events. `body` follows the
// chunk's header.
inline std::pair<size_t, uint64_t> whole_events(std::span<const uint8_t> body) {
  constexpr uint8_t kFirstRecordMark = 10;
  std::pair<size_t, uint64_t> whole{};
  for (size_t at = 0; at + 2 <= body.size() && body[at] >= kTimestampMark;) {
    const uint8_t mark = body[at];
    // A record's length stands where a record of one field has the length of that number.
    const uint8_t length = body[at + 1] == 0xFF ? 0 : body[at + 1];
    at += mark == kTimestampMark ? 1 + sizeof(uint64_t) : 2 + length;
    if (mark >= kFirstRecordMark && at <= body.size()) whole = {at, whole.second + 1};
  }
  return whole;
}

}  // namespace foretrace::otf2
