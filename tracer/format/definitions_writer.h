// Writes the anchor and the definitions of an OTF2 archive whose event files already exist.
#pragma once

#include <otf2/otf2.h>

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace foretrace {

// Each method defines one thing and returns its id; ids of a kind count from 0.
class DefinitionsWriter {
 public:
  // `largest_table` is the most members of a group or entries of a mapping table.
  DefinitionsWriter(const std::string& folder, const std::string& creator, uint64_t largest_table);
  DefinitionsWriter(const DefinitionsWriter&) = delete;
  DefinitionsWriter& operator=(const DefinitionsWriter&) = delete;
  ~DefinitionsWriter();

  void clock(uint64_t first_ns, uint64_t length_ns);
  uint32_t string(const std::string& text);
  uint32_t node(const std::string& name);
  uint32_t process(const std::string& name, uint32_t node);
  void location(uint64_t id, const std::string& name, uint64_t events, uint32_t process);
  uint32_t region(const std::string& name, uint8_t role);
  // The location of each rank; comes before the first group.
  void world(const std::vector<uint64_t>& locations);
  // No members means MPI_COMM_SELF's group.
  uint32_t group(const std::vector<uint64_t>& ranks);
  uint32_t communicator(const std::string& name, uint32_t group, std::optional<uint32_t> remote,
                        std::optional<uint32_t> parent);
  // Maps the ids in a location's events to the ones above.
  void mappings(uint64_t location, const std::vector<uint32_t>& strings,
                const std::vector<uint32_t>& regions, const std::vector<uint32_t>& communicators,
                int64_t clock_offset_ns);
  void close();

 private:
  void check(OTF2_ErrorCode code) const;
  uint32_t write_group(OTF2_GroupType type, const std::vector<uint64_t>& members);

  std::string failure_;
  OTF2_Archive* archive_;
  OTF2_GlobalDefWriter* writer_ = nullptr;
  std::unordered_map<std::string, uint32_t> strings_;
  uint32_t nodes_ = 0, processes_ = 0, regions_ = 0, groups_ = 0, communicators_ = 0;
};

}  // namespace foretrace
