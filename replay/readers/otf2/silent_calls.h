// Says what one thread's MPI calls did where their records do not.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "replay/readers/epochs.h"
#include "replay/readers/otf2/event.h"
#include "replay/readers/otf2/matched_receives.h"

namespace foretrace::otf2 {

class SilentCalls {
 public:
  SilentCalls(Event& event, Timeline& timeline, Epochs& epochs, MatchedReceives& matched,
              uint32_t thread)
      : event_(event), timeline_(timeline), epochs_(epochs), matched_(matched), thread_(thread) {}

  // Ends the open call. `is_silent` if it has no record.
  void leave(const Region& call, Time entered, Time left, bool is_silent);
  // Of the persistent send that a Start names.
  SendMode mode_of(uint64_t request);

 private:
  // Returns whether it has added a record.
  bool add_missing(const Region& call, Time entered, Time left, bool is_silent);
  void count_waiting(score_p::Quirk quirk, Time duration, bool is_silent);

  Event& event_;
  Timeline& timeline_;
  Epochs& epochs_;
  MatchedReceives& matched_;
  uint32_t thread_;
  uint64_t calls_ = 0;
  // Whether a call without a model has made a request, and whether one may be under way.
  bool has_unmodelled_requests_ = false;
  bool awaits_unmodelled_ = false;
  // By mode, the persistent sends that are made and not yet started.
  std::array<uint64_t, 3> unstarted_{};
  std::unordered_map<uint64_t, SendMode> modes_;
};

}  // namespace foretrace::otf2
