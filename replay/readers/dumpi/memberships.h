// Works out the members of communicators. A DUMPI trace has only the calls that made them, so
// those calls are run again, on all ranks together.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "replay/ops/communicators.h"
#include "replay/readers/dumpi/record.h"

namespace foretrace::dumpi {

class Memberships {
 public:
  static constexpr uint32_t kWorldIndex = 0;
  static constexpr uint32_t kSelfIndex = 1;

  Memberships(Communicators& all, Rank ranks);

  // Whether it makes a communicator, a window or a file.
  static bool creates(const Record& record);
  static bool has_answer(const Record& record);
  static std::string_view parent_field(const Record& record);

  // To be shown every record of each rank.
  void note(Rank rank, const Record& record, const Reader& reader);
  void solve();

  // For each call that creates, the communicator or kNone; for each Win_post and Win_start, the
  // group. In the order of the rank's records.
  [[nodiscard]] const std::vector<uint32_t>& answers(Rank rank) const {
    return ranks_[rank].answers;
  }

 private:
  struct RankState {
    std::deque<std::pair<Record, std::string>> calls;  // each with its place
    std::map<int64_t, uint32_t> communicators{{kWorld, kWorldIndex}, {kSelf, kSelfIndex}};
    std::map<int64_t, uint32_t> groups, windows;
    std::map<uint32_t, uint32_t> creations;  // so far, by parent
    std::vector<uint32_t> answers;
  };

  [[nodiscard]] const Record& call_of(Rank rank) const { return ranks_[rank].calls.front().first; }
  uint32_t intern(std::vector<Rank> members);
  [[nodiscard]] uint32_t communicator(Rank rank, std::string_view field) const;
  [[nodiscard]] uint32_t group(Rank rank, std::string_view field) const;
  [[nodiscard]] std::vector<Rank> side(uint32_t index, Rank rank, bool remote) const;

  void run(Rank rank);
  void make_group(Rank rank);
  void create(uint32_t parent, const std::vector<Rank>& members);
  void split(uint32_t parent, const std::vector<Rank>& members);
  [[nodiscard]] std::pair<int64_t, int64_t> colour_and_key(uint32_t parent, Rank rank) const;
  void connect(const std::vector<Rank>& members);
  void answer(const std::vector<Rank>& members, uint32_t made);

  Communicators& all_;
  std::vector<RankState> ranks_;
  std::vector<Rank> ready_;
  std::map<std::vector<Rank>, uint32_t> groups_;
  std::map<std::pair<uint32_t, uint32_t>, size_t> arrived_;
  std::map<uint32_t, std::vector<int64_t>> grids_;
  // The groups that wait for their other side: by the two leaders, the waiting one first.
  std::map<std::pair<Rank, Rank>, std::vector<Rank>> halves_;
};

}  // namespace foretrace::dumpi
