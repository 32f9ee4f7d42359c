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
  Remembered<std::array<uint32_t, 1>, size_t> attributes = {};
};

class Event {
 public:
  Event(Reading& reading, Rank own)
      : rank(own),
        import(reading.import),
        definitions(reading.definitions),
        reading_(reading),
        ps_per_tick_(1e12L / static_cast<long double>(definitions.ticks_per_second)),
        whole_ps_per_tick_(ps_per_tick_ == std::floor(ps_per_tick_) ? std::llrint(ps_per_tick_)
                                                                    : 0) {}

  [[gnu::always_inline]] void set_attribute(OTF2_AttributeRef id, uint64_t value) {
    const auto& ids = definitions.attributes;
    const size_t ours =
        reading_.attributes({id}, [&] { return std::ranges::find(ids, id) - ids.begin(); });
    if (ours == ids.size()) return;
    values_[ours] = value;
    present_ |= uint64_t{1} << ours;
  }
  void clear_attributes() { present_ = 0; }
  // Only Foretrace's own attributes count.
  [[nodiscard]] bool has_attributes() const { return present_ != 0; }

  [[gnu::always_inline]] Time to_time(OTF2_TimeStamp ticks) {
    // Consecutive records often have the same timestamp, so the last conversion is cached.
    if (ticks != converted_.first) converted_ = {ticks, convert(ticks)};
    return converted_.second;
  }

  [[nodiscard, gnu::always_inline]] std::optional<uint64_t> attribute(attributes::Id ours) const {
    if ((present_ >> ours & 1) == 0) return std::nullopt;
    return values_[ours];
  }

  [[nodiscard, gnu::always_inline]] std::optional<Time> nanoseconds(attributes::Id ours) const {
    const auto count = attribute(ours);
    if (!count) return std::nullopt;
    if (*count > static_cast<uint64_t>(kLongestTime.count() / 2000)) refuse_long_time();
    return std::chrono::nanoseconds(*count);
  }

  [[nodiscard, gnu::always_inline]] const Region& region(OTF2_RegionRef id) const {
    return *reading_.regions({id},
                             [&] { return &definition_of(definitions.regions, id, "region"); });
  }

  [[nodiscard, gnu::always_inline]] const Handle& communicator(uint64_t id) const {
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
  Time convert(OTF2_TimeStamp ticks) {
    std::optional<OTF2_TimeStamp>& origin = reading_.origin;
    if (!origin) origin = reading_.find_origin(ticks);
    const auto since = static_cast<int64_t>(ticks - *origin);
    const __int128_t whole = __int128_t{since} * whole_ps_per_tick_;
    if (whole > 0 && 2 * whole <= kLongestTime.count()) return Time{static_cast<int64_t>(whole)};
    const long double picoseconds = since * ps_per_tick_;
    if (2 * std::abs(picoseconds) > kLongestTime.count()) {
      fail("the event's time is more than 6 days from the trace's first event");
    }
    return Time{std::llrint(picoseconds)};
  }

  Reading& reading_;
  long double ps_per_tick_;
  int64_t whole_ps_per_tick_;  // 0 if a tick is no whole number of picoseconds
  uint64_t present_ = 0;       // a bit for each of our attributes that the event has
  std::array<uint64_t, attributes::kDefinitions.size()> values_{};
  std::pair<OTF2_TimeStamp, Time> converted_{OTF2_UNDEFINED_TIMESTAMP, {}};
};

}  // namespace foretrace::otf2
