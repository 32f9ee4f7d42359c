// Gives access to the OTF2 event that is being read on one location, and to the definitions that
// the event refers to.
#pragma once

#include <otf2/otf2.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>

#include "replay/readers/otf2/definitions.h"
#include "replay/support/remembered.h"

namespace foretrace::otf2 {

// The state that all locations of one archive share while it is read.
struct Reading {
  Import& import;
  Definitions definitions;
  // The first timestamp that was read, from which all times count. Raw timestamps can be months
  // from zero, which would overflow a time in picoseconds.
  std::optional<OTF2_TimeStamp> origin;
  // Returns the origin, given the first timestamp that this reading has met.
  std::function<OTF2_TimeStamp(OTF2_TimeStamp)> find_origin = std::identity();
  // Caches the indices in Import::calls, by MPI region, call site and enclosing region.
  Remembered<std::array<uint32_t, 3>, uint32_t> calls = {};
  Remembered<std::array<uint32_t, 1>, const Region*> regions = {};
  Remembered<std::array<uint32_t, 1>, const Handle*> communicators = {};
};

class Event {
 public:
  Event(Reading& reading, Rank own)
      : rank(own),
        import(reading.import),
        definitions(reading.definitions),
        reading_(reading),
        ps_per_tick_(1e12L / static_cast<long double>(definitions.ticks_per_second)) {}

  void begin(OTF2_AttributeList* list) {
    attributes_ = list;
    const uint32_t count = list != nullptr ? OTF2_AttributeList_GetNumberOfElements(list) : 0;
    present_ = count > 0 ? bits_of_ids(count) : 0;
  }

  [[nodiscard]] bool has_attributes() const { return present_ != 0; }

  Time to_time(OTF2_TimeStamp ticks) {
    // Consecutive records often have the same timestamp, so the last conversion is cached.
    if (ticks == converted_.first) return converted_.second;
    std::optional<OTF2_TimeStamp>& origin = reading_.origin;
    if (!origin) origin = reading_.find_origin(ticks);
    const long double picoseconds = static_cast<int64_t>(ticks - *origin) * ps_per_tick_;
    if (2 * std::abs(picoseconds) > kLongestTime.count()) {
      fail("the event's time is more than 6 days from the trace's first event");
    }
    converted_ = {ticks, Time{std::llrint(picoseconds)}};
    return converted_.second;
  }

  [[nodiscard, gnu::always_inline]] std::optional<uint64_t> attribute(attributes::Id ours) const {
    const std::optional<OTF2_AttributeRef>& id = definitions.attributes[ours];
    if (!id || (present_ & bit_of(*id)) == 0 ||
        !OTF2_AttributeList_TestAttributeByID(attributes_, *id)) {
      return std::nullopt;
    }
    return value_of(*id);
  }

  [[nodiscard, gnu::always_inline]] std::optional<Time> nanoseconds(attributes::Id ours) const {
    const auto count = attribute(ours);
    if (!count) return std::nullopt;
    if (*count > static_cast<uint64_t>(kLongestTime.count() / 2000)) refuse_long_time();
    return std::chrono::nanoseconds(*count);
  }

  [[nodiscard]] const Region& region(OTF2_RegionRef id) const {
    return *reading_.regions({id},
                             [&] { return &definition_of(definitions.regions, id, "region"); });
  }

  [[nodiscard]] const Handle& communicator(uint64_t id) const {
    return *reading_.communicators({static_cast<uint32_t>(id)}, [&] {
      const auto found = definitions.communicators.find(static_cast<uint32_t>(id));
      if (found == definitions.communicators.end())
        fail("communicator ", id, " is not defined for MPI");
      return &found->second;
    });
  }

  [[nodiscard]] Communicators::View view(const Handle& handle) const {
    return import.communicators.view(handle.index, rank);
  }

  // Converts a peer as written in a record to the communicator rank that an MPI call would be
  // given.
  [[nodiscard]] uint64_t peer(const Handle& handle, uint64_t written) const {
    if (!handle.has_world_ranks) return written;
    return view(handle).position_of(static_cast<Rank>(written)) - view(handle).peers().first;
  }

  const Rank rank;
  Import& import;
  Definitions& definitions;

 private:
  static uint64_t bit_of(OTF2_AttributeRef id) { return uint64_t{1} << id % 64; }

  [[nodiscard, gnu::noinline]] uint64_t bits_of_ids(uint32_t count) const {
    // libotf2's attribute list is a linked list, so visiting a long list by index takes quadratic
    // time.
    constexpr uint32_t kFew = 8;
    if (count > kFew) return ~uint64_t{};
    uint64_t bits = 0;
    for (uint32_t nth = 0; nth < count; ++nth) {
      OTF2_AttributeRef id = 0;
      OTF2_Type type = OTF2_TYPE_NONE;
      OTF2_AttributeValue value{};
      OTF2_AttributeList_GetAttributeByIndex(attributes_, nth, &id, &type, &value);
      bits |= bit_of(id);
    }
    return bits;
  }

  [[nodiscard, gnu::noinline]] uint64_t value_of(OTF2_AttributeRef id) const {
    OTF2_Type type = OTF2_TYPE_NONE;
    OTF2_AttributeValue value{};
    OTF2_AttributeList_GetAttributeByID(attributes_, id, &type, &value);
    if (type == OTF2_TYPE_UINT8) return value.uint8;
    return type == OTF2_TYPE_UINT64 ? value.uint64 : value.uint32;
  }

  Reading& reading_;
  long double ps_per_tick_;
  OTF2_AttributeList* attributes_ = nullptr;
  // A bit mask of the event's attribute ids, modulo 64. It rules out most absent attributes without
  // a search.
  uint64_t present_ = 0;
  std::pair<OTF2_TimeStamp, Time> converted_{OTF2_UNDEFINED_TIMESTAMP, {}};
};

}  // namespace foretrace::otf2
