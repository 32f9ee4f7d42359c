// Reads one location's events for an import, without libotf2, whose callbacks and attribute lists
// are slow. The table of raw events (event_rows.h) does use libotf2, and the tests set the two side
// by side.
#pragma once

#include "replay/readers/otf2/event.h"
#include "replay/readers/otf2/local_definitions.h"

namespace foretrace::otf2 {

// The marks of the records that an import reads, but Foretrace's recorder does not write.
inline constexpr uint8_t kRmaOpCompleteBlocking = 49;
inline constexpr uint8_t kThreadBegin = 63;
inline constexpr uint8_t kThreadEnd = 65;
inline constexpr uint8_t kCallingContextEnter = 66;
inline constexpr uint8_t kCallingContextLeave = 67;
inline constexpr uint8_t kCallingContextSample = 68;
inline constexpr uint8_t kCommCreate = 87;

class EventFile {
 public:
  // `event` gets the attributes of each event.
  EventFile(Archive& archive, OTF2_LocationRef location, Event& event)
      : local_(archive.local_definitions(location)),
        file_(archive.records(location, ".evt")),
        event_(event) {}

  // Calls `handle(mark)` for each event, which may read the event's first fields. `place()` is put
  // in front of the errors that it throws.
  [[gnu::always_inline]] void read(const auto& handle, const auto& place) {
    try {
      for (uint8_t mark = file_.mark(); mark != RecordFile::kEndOfFile; mark = file_.mark())
        take(mark, handle);
    } catch (const DamagedFile&) {
      throw;
    } catch (const Error& error) {
      fail(place(), ": ", error.what());
    }
    file_.finish();
    file_.require(position_ == file_.last_event());
  }

  [[nodiscard]] OTF2_TimeStamp time() const { return time_; }
  // Returns the current event's number, from 1.
  [[nodiscard]] uint64_t position() const { return position_; }

  // These read the next field.
  [[gnu::always_inline]] uint8_t u8() { return file_.u8(); }
  [[gnu::always_inline]] uint32_t u32() { return file_.u32(); }
  [[gnu::always_inline]] uint64_t u64() { return file_.u64(); }
  [[gnu::always_inline]] uint32_t id(OTF2_MappingType kind) { return local_.mapped(kind, u32()); }
  OTF2_TimeStamp timestamp() { return local_.corrected(file_.whole()); }

 private:
  // The oldest records with a single number have no length.
  static bool is_bare(uint8_t mark) {
    constexpr uint32_t kBare =
        1U << 12 | 1U << 13 | 1U << 16 | 1U << 17 | 1U << 20 | 1U << 21 | 1U << 24 | 7U << 28;
    return mark < 32 && (kBare >> mark & 1) != 0;
  }

  [[gnu::always_inline]] void take(uint8_t mark, const auto& handle) {
    if (mark == kTimestampMark) {
      time_ = timestamp();
      return;
    }
    if (mark == kAttributesMark) return read_attributes();
    ++position_;
    const uint8_t* end = is_bare(mark) ? file_.bare_end() : file_.open();
    handle(mark);
    file_.close(end);
    event_.clear_attributes();
  }

  void read_attributes() {
    const uint8_t* end = file_.open();
    for (uint32_t left = u32(); left > 0; --left) {
      file_.stay_within(end);
      const uint32_t attribute = id(OTF2_MAPPING_ATTRIBUTE);
      event_.set_attribute(attribute, value(u8()));
    }
    file_.close(end);
  }

  // Returns 0 for the types of a fixed width that no attribute of ours has.
  [[gnu::always_inline]] uint64_t value(OTF2_Type type) {
    switch (type) {
      case OTF2_TYPE_UINT8:
      case OTF2_TYPE_INT8:
        return u8();
      case OTF2_TYPE_UINT16:
      case OTF2_TYPE_INT16:
        return file_.skip(sizeof(uint16_t)), 0;
      case OTF2_TYPE_FLOAT:
        return file_.skip(sizeof(float)), 0;
      case OTF2_TYPE_DOUBLE:
        return file_.skip(sizeof(double)), 0;
      case OTF2_TYPE_UINT32:
        return u32();
      case OTF2_TYPE_STRING:
        return id(OTF2_MAPPING_STRING);
      case OTF2_TYPE_COMM:
        return id(OTF2_MAPPING_COMM);
      default:
        return u64();
    }
  }

  LocalDefinitions local_;
  RecordFile file_;
  Event& event_;
  OTF2_TimeStamp time_ = 0;
  uint64_t position_ = 0;
};

}  // namespace foretrace::otf2
