// Lays a communicator's positions out on a grid, and cuts that into the groups of a coded
// Allgather. The grid is the machine's own where ranks in order fill whole lines and planes of it.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace foretrace::collectives {

// What shares a message: nothing, a group's coded values, or all that a rank has for one peer.
enum class Combining : uint8_t { kNone, kGroup, kAll };

// What a machine says of it.
struct Coding {
  uint32_t ranks_a_switch = 1;
  std::vector<uint32_t> shape;  // of a torus or mesh, or else empty
  bool wraps = false;
  // Empty for an automatic choice.
  std::vector<uint32_t> group;
  std::vector<uint32_t> spot;
  Combining combining = Combining::kGroup;
};

class Grouping {
 public:
  // Without `is_coded` there is only the grid.
  Grouping(const Coding& coding, uint32_t ranks, bool is_coded);

  // Groups are numbered as the places of a grid too, and so are a group's members.
  [[nodiscard]] uint32_t group_of(uint32_t position) const;
  [[nodiscard]] uint32_t member_of(uint32_t position) const;
  [[nodiscard]] uint32_t position(uint32_t group, uint32_t member) const;
  [[nodiscard]] uint32_t coder_of(uint32_t group) const;

  Combining combining;
  // For each axis: its positions, those of a group, and its groups.
  std::vector<uint32_t> lengths, members, groups;
  // For each axis and each group along it, where in that the coding node is.
  std::vector<std::vector<uint32_t>> spots;
  uint32_t members_in_all = 1;
  uint32_t groups_in_all = 1;
};

// Each is made when it is first needed.
class Groupings {
 public:
  explicit Groupings(Coding coding) : coding_(std::move(coding)) {}

  const Grouping& of(uint32_t ranks, bool is_coded) {
    return made_.try_emplace({ranks, is_coded}, coding_, ranks, is_coded).first->second;
  }

 private:
  Coding coding_;
  std::map<std::pair<uint32_t, bool>, Grouping> made_;
};

}  // namespace foretrace::collectives
