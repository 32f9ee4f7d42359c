// An OTF2 archive, open for reading one location at a time.
//
// libotf2 reads past the end of a truncated file without noticing, so each file's end is checked
// here first.
#pragma once

#include <otf2/otf2.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "replay/readers/otf2/callback.h"

namespace foretrace::otf2 {

class Archive {
 public:
  explicit Archive(const std::string& anchor);

  [[nodiscard]] std::string creator() const;
  [[nodiscard]] std::string definitions_path() const { return stem_ + ".def"; }
  [[nodiscard]] std::string path_of(OTF2_LocationRef location, const char* suffix) const;
  [[nodiscard]] uint64_t count_events(OTF2_LocationRef location) const;

  // `user` is what the callbacks get, and `callee` holds what they threw.
  void read_definitions(const OTF2_GlobalDefReaderCallbacks* callbacks, void* user, Callee& callee);
  // They are best read in this order.
  void select(std::span<const OTF2_LocationRef> locations);
  void read_events(OTF2_LocationRef location, const OTF2_EvtReaderCallbacks* callbacks, void* user,
                   Callee& callee);

 private:
  void open();
  void open_batch_of(OTF2_LocationRef location);
  void read_local_definitions(OTF2_LocationRef location);

  std::string anchor_;
  std::string stem_;
  std::unique_ptr<OTF2_Reader, decltype(&OTF2_Reader_Close)> reader_{nullptr, OTF2_Reader_Close};
  uint64_t event_chunk_bytes_ = 0;
  uint64_t definition_chunk_bytes_ = 0;
  bool has_local_definitions_ = false;
  std::vector<OTF2_LocationRef> selected_;
  std::unordered_map<OTF2_LocationRef, size_t> batch_of_;
  std::optional<size_t> open_batch_;
};

}  // namespace foretrace::otf2
