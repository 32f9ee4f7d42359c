// An OTF2 archive, open for reading one location at a time.
//
// libotf2 reads past the end of a truncated file without noticing, so this class checks the end of
// each file before libotf2 opens it.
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
#include "replay/readers/otf2/local_definitions.h"

namespace foretrace::otf2 {

class Archive {
 public:
  explicit Archive(const std::string& anchor);

  [[nodiscard]] std::string creator() const;
  [[nodiscard]] std::string definitions_path() const { return stem_ + ".def"; }
  [[nodiscard]] std::string path_of(OTF2_LocationRef location, const char* suffix) const;
  // Returns the event count that libotf2 wrote into the header of the location's last chunk. The
  // count in the definitions can be wrong.
  [[nodiscard]] uint64_t count_events(OTF2_LocationRef location) const;

  // Reads the global definitions. The callbacks get `callee` as their user data, and whatever they
  // throw is rethrown here.
  void read_definitions(const OTF2_GlobalDefReaderCallbacks* callbacks, Callee& callee);
  // Selects the locations whose events will be read. Reading them in this order is fastest.
  void select(std::span<const OTF2_LocationRef> locations);
  void read_events(OTF2_LocationRef location, const OTF2_EvtReaderCallbacks* callbacks,
                   Callee& callee);

  // These two read a selected location without libotf2. Only one file can be open at a time.
  RecordFile records(OTF2_LocationRef location, const char* suffix);
  LocalDefinitions local_definitions(OTF2_LocationRef location);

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
  std::vector<uint8_t> chunk_;
};

}  // namespace foretrace::otf2
