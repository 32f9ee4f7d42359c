// Writes the anchor and the definitions of an OTF2 archive.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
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

  void clock(uint64_t ticks_per_second, uint64_t first, uint64_t length);
  uint32_t string(const std::string& text);
  uint32_t node(const std::string& name);
  uint32_t process(const std::string& name, uint32_t node);
  void location(uint64_t id, const std::string& name, uint64_t events, uint32_t process);
  uint32_t region(const std::string& name, uint8_t role);
  // The location of each rank; comes before the first group.
  void world(const std::vector<uint64_t>& locations);
  uint32_t group(const std::vector<uint64_t>& ranks);
  uint32_t self_group();
  uint32_t communicator(const std::string& name, uint32_t group, std::optional<uint32_t> remote,
                        std::optional<uint32_t> parent);
  uint32_t window(uint32_t communicator);
  uint32_t file(const std::string& name, uint32_t communicator);

  // For strings, regions, communicators, groups, windows and files.
  using Mappings = std::array<std::vector<uint32_t>, 6>;
  // A time on the location's clock, and what puts it on rank 0's.
  using ClockOffset = std::pair<uint64_t, int64_t>;
  // Maps the ids in a location's events to the ones above. Offsets are none, or two or more.
  void mappings(uint64_t location, const Mappings& tables, const std::vector<ClockOffset>& offsets);
  void close();

  // For writing the events too.
  [[nodiscard]] OTF2_Archive* archive() const { return archive_; }

 private:
  void check(OTF2_ErrorCode code) const;
  uint32_t write_group(OTF2_GroupType type, const std::vector<uint64_t>& members);

  std::string failure_;
  OTF2_Archive* archive_;
  OTF2_GlobalDefWriter* writer_ = nullptr;
  std::unordered_map<std::string, uint32_t> strings_;
  uint32_t nodes_ = 0, processes_ = 0, regions_ = 0, groups_ = 0, communicators_ = 0;
  uint32_t windows_ = 0, files_ = 0;
  std::unordered_map<std::string, uint32_t> paths_;
};

}  // namespace foretrace
