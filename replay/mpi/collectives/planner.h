// Chooses the algorithm of each collective, and walks a rank through its rounds.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "replay/mpi/collectives/schedule.h"
#include "replay/ops/op_reader.h"

namespace foretrace::collectives {

struct Choice {
  double below;  // the algorithm applies while Sizes::typical() is below this size
  const Schedule* schedule;
};

// Bit flags for the properties of a call on which an MPI library's choice of algorithm can depend.
enum Property : uint8_t {
  kIsBlocking = 1,
  kIsInPlace = 2,
  kIsBuiltIn = 4,
  kCommutes = 8,
  kIsPowerOfTwo = 16,
  kIsOneNode = 32,
  kSharesNodes = 64,  // some node has several of the ranks
  kIsNarrow = 128     // the elements of a reduction are under 8 bytes
};

// A size in bytes, which may depend on the number of ranks or nodes.
struct SizeLimit {
  enum class Scale : uint8_t { kFixed, kOverRanks, kTimesRanks, kTimesPowerOfTwo, kTimesNodes };
  double bytes;
  Scale scale;

  [[nodiscard]] double on(uint32_t ranks, uint32_t nodes) const {
    const std::array<double, 5> sizes{bytes, bytes / ranks, bytes * ranks,
                                      bytes * std::bit_floor(ranks), bytes * std::bit_floor(nodes)};
    return sizes.at(static_cast<size_t>(scale));
  }
};

// Selects an algorithm for the calls that have at least `fewest_ranks` ranks, all `required`
// properties, no `excluded` property, and a size below all `limits`.
struct Rule {
  Collective collective;
  uint32_t fewest_ranks;
  uint8_t required;
  uint8_t excluded;
  std::vector<SizeLimit> limits;
  const Schedule* schedule;
};

struct Rules {
  std::vector<Rule> list;  // the first rule that fits a call is used
  Coding coding = {};

  // Returns the algorithms whose rules fit the call at some size, in order. The last algorithm has
  // no size limit.
  [[nodiscard]] std::vector<Choice> choices(Collective collective, uint32_t ranks, uint32_t nodes,
                                            uint8_t properties) const {
    properties |= (nodes == 1 ? kIsOneNode : 0) | (nodes < ranks ? kSharesNodes : 0);
    if (std::has_single_bit(ranks)) properties |= kIsPowerOfTwo;
    std::vector<Choice> found;
    for (const Rule& rule : list) {
      if (rule.collective != collective || ranks < rule.fewest_ranks ||
          (properties & (rule.required | rule.excluded)) != rule.required)
        continue;
      double below = std::numeric_limits<double>::infinity();
      for (const SizeLimit& limit : rule.limits) below = std::min(below, limit.on(ranks, nodes));
      found.push_back({below, rule.schedule});
      if (rule.limits.empty()) return found;
    }
    fail("the MPI library has no rule for ", name_of(collective), " on ", ranks, " ranks");
  }
};

// The state of one rank in a collective that is in progress.
class Running {
 public:
  [[nodiscard]] bool is_active() const { return number_ < rounds_; }
  // Fills `round` with the next round's messages. Their peers are communicator ranks.
  void next(Round& round) {
    round.sends.clear();
    round.receives.clear();
    round.values.clear();
    round.xors.clear();
    round.copies.clear();
    round.packed_blocks = 0;
    round.is_sparse = round.publishes = false;
    round.label = number_;
    call_.sizes = &sizes_;
    schedule_->fill(call_, number_++, round);
  }

  // Goes to a round as another rank sees it. The sizes must be the same on all ranks.
  void move_to(uint32_t position, uint32_t number) {
    call_.self = position;
    number_ = number;
  }
  void skip() { number_ = rounds_; }
  [[nodiscard]] uint32_t rounds() const { return rounds_; }
  [[nodiscard]] const Schedule* schedule() const { return schedule_; }
  [[nodiscard]] bool is_between_groups() const { return call_.first_side > 0; }
  // Returns the share of the rounds that is left, if `of_round` is left of the current one.
  [[nodiscard]] double share_left(double of_round) const {
    return (rounds_ - number_ + of_round) / std::max(rounds_, 1U);
  }

  [[nodiscard]] Bytes bytes(const Round& round, const Round::Send& send) const {
    if (send.action != Action::kDecode) return sizes_.bytes(send.parts);
    Bytes sum = 0;
    for (const Value& value : round.carried(send)) sum += sizes_.bytes(value);
    return sum;
  }
  [[nodiscard]] Bytes bytes(Parts parts) const { return sizes_.bytes(parts); }
  [[nodiscard]] const Nodes& nodes() const { return *call_.nodes; }
  [[nodiscard]] double size() const { return sizes_.typical(); }
  [[nodiscard]] Bytes all_bytes() const { return is_active() ? sizes_.all_bytes() : 0; }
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
  // `rules` must outlive the planner. `calls` says which ranks will call start().
  Planner(
      const Rules& rules, std::span<const Node> node_of_rank,
      std::function<bool(Rank)> calls = [](Rank) { return true; })
      : rules_(rules),
        groupings_(rules_.coding),
        node_of_rank_(node_of_rank),
        calls_(std::move(calls)) {}

  // Chooses the collective's algorithm, and sets `running` to its first round. `members` must last
  // as long as the planner.
  void start(const CollectiveOp& op, bool is_blocking, std::span<const Rank> members,
             uint32_t first_side, Running& running) {
    running.number_ = running.rounds_ = 0;
    if (members.size() < 2) return;
    const auto ranks = static_cast<uint32_t>(members.size());
    Shape& shape = shape_of(members);
    running.members = members;
    running.sizes_.assign(op, ranks, first_side > 0);
    running.call_ = {ranks,        op.position, op.root,    &running.sizes_,
                     &shape.nodes, first_side,  &groupings_};
    running.call_.is_blocking = is_blocking;
    running.schedule_ = only_schedule(op.collective, first_side > 0);
    if (running.schedule_ == nullptr) running.schedule_ = choose(op, shape, running);
    running.rounds_ = running.schedule_->rounds(running.call_);
  }

 private:
  using Question = std::tuple<Collective, uint32_t, uint32_t, uint8_t>;
  using Answers = std::map<Question, std::vector<Choice>>;
  struct Shape {
    Nodes nodes;
    uint32_t callers = 0;
    // For each kind of collective, the entry of asked_ that this communicator used last.
    std::array<const Answers::value_type*, kCollectiveNames.size()> answers{};
  };
  struct Agreed {
    Collective collective;
    const Schedule* schedule;
    uint32_t to_come;
  };

  Shape& shape_of(std::span<const Rank> members) {
    const auto [entry, added] = shapes_.try_emplace(members.data());
    if (!added) return entry->second;
    Nodes& nodes = entry->second.nodes;
    std::unordered_map<Node, uint32_t> numbers;
    for (uint32_t position = 0; position < members.size(); ++position) {
      const uint32_t node =
          numbers.try_emplace(node_of_rank_[members[position]], numbers.size()).first->second;
      nodes.members.resize(numbers.size());
      nodes.node_of.push_back(node);
      nodes.place_of.push_back(static_cast<uint32_t>(nodes.members[node].size()));
      nodes.members[node].push_back(position);
      nodes.largest = std::max(nodes.largest, nodes.place_of.back() + 1);
    }
    entry->second.callers = std::ranges::count_if(members, calls_);
    nodes.are_equal_blocks = std::ranges::is_sorted(nodes.node_of) &&
                             nodes.members.size() * nodes.largest == members.size();
    return entry->second;
  }

  // Returns the algorithm for this call. Estimated sizes can differ from rank to rank, so the first
  // rank to enter the collective decides for all.
  const Schedule* choose(const CollectiveOp& op, Shape& shape, const Running& running) {
    const uint32_t ranks = running.call_.ranks;
    const Collective kind =
        op.collective > Collective::kCreate ? Collective::kBarrier : op.collective;
    const uint8_t properties = (running.call_.is_blocking ? kIsBlocking : 0) |
                               (op.is_in_place ? kIsInPlace : 0) |
                               (op.reduction == Reduction::kBuiltIn ? kIsBuiltIn : 0) |
                               (op.reduction == Reduction::kNarrow ? kIsBuiltIn | kIsNarrow : 0) |
                               (op.reduction != Reduction::kOrdered ? kCommutes : 0);
    const Answers::value_type*& answer = shape.answers.at(static_cast<size_t>(kind));
    if (answer == nullptr || std::get<uint8_t>(answer->first) != properties) {
      const auto nodes = static_cast<uint32_t>(shape.nodes.members.size());
      const auto [entry, added] = asked_.try_emplace({kind, ranks, nodes, properties});
      if (added) entry->second = rules_.choices(kind, ranks, nodes, properties);
      answer = &*entry;
    }
    const std::vector<Choice>& choices = answer->second;
    if (choices.size() == 1) return choices.front().schedule;

    const auto fits = [&](const Choice& choice) { return running.sizes_.typical() < choice.below; };
    const auto [entry, is_first] = under_way_.try_emplace(op.instance());
    Agreed& agreed = entry->second;
    if (is_first)
      agreed = {kind, std::find_if(choices.begin(), choices.end() - 1, fits)->schedule,
                shape.callers};
    // In a damaged trace, ranks can be in different collectives under one sequence number. Those
    // ranks then deadlock.
    const Schedule* schedule =
        agreed.collective == kind ? agreed.schedule : choices.front().schedule;
    if (--agreed.to_come == 0) under_way_.erase(entry);
    return schedule;
  }

  const Rules& rules_;
  Groupings groupings_;
  std::span<const Node> node_of_rank_;
  std::function<bool(Rank)> calls_;
  std::unordered_map<const Rank*, Shape> shapes_;
  Answers asked_;
  std::unordered_map<uint64_t, Agreed> under_way_;
};

}  // namespace foretrace::collectives
