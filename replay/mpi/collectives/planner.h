// Chooses the algorithm of each collective, and walks a rank through its rounds.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "replay/mpi/collectives/schedule.h"
#include "replay/ops/source.h"

namespace foretrace::collectives {

struct Choice {
  double below;  // Sizes::typical()
  const Schedule* schedule;
};

// Whether a call blocks and is in place, and whether its operation is built in and commutes.
using Form = std::array<bool, 4>;

struct Rules {
  // In order of size, for so many ranks. The last also serves anything larger.
  std::function<std::vector<Choice>(Collective collective, uint32_t ranks, Form form)> choices;
  Coding coding = {};
};

// One rank's part in one collective.
class Running {
 public:
  [[nodiscard]] bool is_active() const { return number_ < rounds_; }
  // Fills the next round. Its ranks are positions.
  void next(Round& round);
  [[nodiscard]] Bytes bytes(const Round& round, const Round::Send& send) const {
    if (send.action != Action::kDecode) return sizes_.bytes(send.parts);
    Bytes sum = 0;
    for (const Value& value : round.carried(send)) sum += sizes_.bytes(value);
    return sum;
  }
  [[nodiscard]] Bytes bytes(Parts parts) const { return sizes_.bytes(parts); }
  [[nodiscard]] Bytes bytes(Value value) const { return sizes_.bytes(value); }

  std::span<const Rank> members;

 private:
  friend class Planner;

  const Schedule* schedule_ = nullptr;
  uint32_t number_ = 0;
  uint32_t rounds_ = 0;
  Call call_;
  Sizes sizes_;
};

class Planner {
 public:
  Planner(Rules rules, std::span<const Node> node_of_rank)
      : rules_(std::move(rules)), groupings_(rules_.coding), node_of_rank_(node_of_rank) {}

  // `members` must last as long as the planner.
  void start(const Op& op, std::span<const Rank> members, uint32_t first_side, Running& running);

 private:
  using Question = std::tuple<Collective, uint32_t, Form>;
  using Answers = std::map<Question, std::vector<Choice>>;
  struct Shape {
    Nodes nodes;
    // The last for each collective.
    std::array<const Answers::value_type*, kCollectiveNames.size()> answers{};
  };
  struct Agreed {
    Collective collective;
    const Schedule* schedule;
    uint32_t to_come;
  };

  Shape& shape_of(std::span<const Rank> members);
  const Schedule* choose(const Op& op, Shape& shape, const Running& running);

  Rules rules_;
  Groupings groupings_;
  std::span<const Node> node_of_rank_;
  std::unordered_map<const Rank*, Shape> shapes_;
  Answers asked_;
  std::unordered_map<uint64_t, Agreed> under_way_;
};

}  // namespace foretrace::collectives
