// Finds the intervals in which an accelerator queue (an OTF2 accelerator location) was busy.
#pragma once

#include <vector>

#include "replay/readers/otf2/event_file.h"

namespace foretrace::otf2 {

inline void read_accelerator(Archive& archive, Reading& reading, OTF2_LocationRef location,
                             std::vector<Intervals::Span>& busy) {
  using namespace record;
  Event event(reading, 0);
  EventFile file(archive, location, event);
  uint64_t depth = 0;
  const auto pass = [&](bool enters, OTF2_RegionRef id) {
    // Score-P can also record the idle time between kernels as a region.
    if (event.region(id).name.ends_with(" IDLE")) return;
    const Time time = event.to_time(file.time());
    if (enters && depth++ == 0) busy.emplace_back(time, time);
    if (enters || depth == 0) return;
    --depth;
    busy.back().second = time;
  };
  const auto handle = [&](uint8_t mark) {
    event.import.poll();
    if (mark == Enter::kMark || mark == Leave::kMark) {
      pass(mark == Enter::kMark, file.id(OTF2_MAPPING_REGION));
    } else if (mark == kCallingContextEnter || mark == kCallingContextLeave) {
      pass(mark == kCallingContextEnter,
           event.definitions.region_of(file.id(OTF2_MAPPING_CALLING_CONTEXT)));
    }
  };
  file.read(handle, [&] { return archive.path_of(location, ".evt"); });
}

}  // namespace foretrace::otf2
