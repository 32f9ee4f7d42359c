// Finds when an accelerator's stream was busy.
#pragma once

#include <memory>
#include <vector>

#include "replay/readers/otf2/archive.h"
#include "replay/readers/otf2/event.h"

namespace foretrace::otf2 {

class AcceleratorReader : public Callee {
 public:
  static void read(Archive& archive, Reading& reading, OTF2_LocationRef location,
                   std::vector<Intervals::Span>& busy) {
    const std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks*)> callbacks(
        OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete);
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks.get(), on_region<true>);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks.get(), on_region<false>);
    OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback(callbacks.get(),
                                                           on_context<true, uint32_t>);
    OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback(callbacks.get(), on_context<false>);
    AcceleratorReader reader(reading, busy);
    reader.place = [&] { return archive.path_of(location, ".evt"); };
    archive.read_events(location, callbacks.get(), &reader, reader);
  }

 private:
  AcceleratorReader(Reading& reading, std::vector<Intervals::Span>& busy)
      : event_(reading, 0), busy_(busy) {}

  template <bool Enters>
  static OTF2_CallbackCode on_region(OTF2_LocationRef /*location*/, OTF2_TimeStamp ticks,
                                     uint64_t /*position*/, void* user,
                                     OTF2_AttributeList* /*attributes*/, OTF2_RegionRef id) {
    auto& self = *static_cast<AcceleratorReader*>(user);
    return self.guard([&] { self.pass(Enters, ticks, id); });
  }

  template <bool Enters, class... Distance>
  static OTF2_CallbackCode on_context(OTF2_LocationRef /*location*/, OTF2_TimeStamp ticks,
                                      uint64_t /*position*/, void* user,
                                      OTF2_AttributeList* /*attributes*/, OTF2_CallingContextRef id,
                                      Distance... /*distance*/) {
    auto& self = *static_cast<AcceleratorReader*>(user);
    return self.guard([&] { self.pass(Enters, ticks, self.event_.region_of(id)); });
  }

  void pass(bool enters, OTF2_TimeStamp ticks, OTF2_RegionRef id) {
    event_.import.poll();
    // Score-P can mark the time between kernels as a region too.
    if (event_.region(id).name.ends_with(" IDLE")) return;
    const Time time = event_.to_time(ticks);
    if (enters && depth_++ == 0) busy_.emplace_back(time, time);
    if (enters || depth_ == 0) return;
    --depth_;
    busy_.back().second = time;
  }

  Event event_;
  std::vector<Intervals::Span>& busy_;
  uint64_t depth_ = 0;
};

}  // namespace foretrace::otf2
