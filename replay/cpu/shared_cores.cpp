#include "replay/cpu/shared_cores.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "replay/support/interrupt.h"

namespace foretrace {
namespace {

// Marks the time at which a compute interval starts or stops running.
struct Change {
  Time at;
  bool starts;
  uint32_t thread;
  uint32_t interval;
  Load load;
};

// Tracks how many cores a rank's threads need. A measured load already includes the rank's other
// threads, so measured loads are not added up. A thread without one needs one core.
class Demand {
 public:
  void change(const Change& change) {
    if (change.load.permille == 0) {
      change.starts ? ++unknown_ : --unknown_;
    } else if (change.starts) {
      known_.push_back(change.load.permille);
    } else {
      known_.erase(std::ranges::find(known_, change.load.permille));
    }
  }
  [[nodiscard]] uint64_t permille() const {
    const uint64_t known = known_.empty() ? 0 : std::max(std::ranges::max(known_), Load::kOneCore);
    return std::max(known, unknown_ * Load::kOneCore);
  }

 private:
  std::vector<uint32_t> known_;
  uint64_t unknown_ = 0;
};

// Returns the thread's compute intervals, and adds their start and stop times to `changes`.
std::vector<Time> read_thread(OpReader& reader, uint32_t thread, const ThreadHistory& history,
                              double compute_scale, std::vector<Change>& changes) {
  std::vector<Time> intervals;
  InterruptPoll poll;
  for (Op op; reader.next(thread, op); poll()) {
    if (!op.starts_call) continue;
    const auto nth = static_cast<uint32_t>(intervals.size());
    if (nth >= history.visits.size()) fail("a replay left out calls of rank ", history.thread.rank);
    intervals.push_back(op.compute.on_cpu());
    const Time running = scaled(intervals.back(), compute_scale * awake_share(op.compute.load));
    if (running <= Time{}) continue;
    changes.push_back({history.before(nth), true, thread, nth, op.compute.load});
    changes.push_back({history.before(nth) + running, false, thread, nth, op.compute.load});
  }
  return intervals;
}

// Lengthens the intervals of one node's threads by the time that they lose to sharing its cores.
void stretch(std::vector<Change>& changes, std::span<const Thread> threads, uint64_t cores,
             double compute_scale, Retiming& shared) {
  InterruptPoll poll;
  std::ranges::sort(changes, {}, [&](const Change& change) {
    poll();
    return std::tuple(change.at, change.starts, change.thread);
  });
  std::unordered_map<Rank, Demand> demands;
  std::unordered_map<uint32_t, double> lost_at_start_ps;
  const uint64_t supply = cores * Load::kOneCore;
  uint64_t demand = 0;
  double lost_ps = 0;  // the time lost so far by a thread that runs throughout
  Time now{};
  for (const Change& change : changes) {
    poll();
    if (demand > supply) {
      lost_ps += static_cast<double>((change.at - now).count()) *
                 (static_cast<double>(demand - supply) / static_cast<double>(supply));
    }
    now = change.at;
    Demand& own = demands[threads[change.thread].rank];
    demand -= own.permille();
    own.change(change);
    demand += own.permille();
    if (change.starts) {
      lost_at_start_ps[change.thread] = lost_ps;
    } else if (!change.load.follows_clock) {
      shared.intervals[change.thread][change.interval] +=
          from_picoseconds((lost_ps - lost_at_start_ps[change.thread]) / compute_scale);
    }
  }
}

}  // namespace

std::vector<double> most_threads(OpReader& reader, bool has_loads) {
  std::vector<double> running(reader.ranks());
  for (const Thread& thread : reader.threads()) ++running[thread.rank];
  InterruptPoll poll;
  for (uint32_t thread = 0; has_loads && thread < reader.threads().size(); ++thread) {
    uint32_t permille = 0;
    for (Op op; reader.next(thread, op); poll()) {
      if (op.starts_call && op.compute.time > Time{})
        permille = std::max(permille, op.compute.load.permille);
    }
    double& most = running[reader.threads()[thread].rank];
    most = std::max(most, 1.0 * permille / Load::kOneCore);
  }
  return running;
}

std::pair<double, double> further_work(OpReader& reader) {
  double longest_s = 0;
  double further_s = 0;
  InterruptPoll poll;
  for (uint32_t thread = 0; thread < reader.threads().size(); ++thread) {
    const bool is_first =
        thread == 0 || reader.threads()[thread - 1].rank != reader.threads()[thread].rank;
    double own_s = 0;
    for (Op op; reader.next(thread, op); poll()) {
      if (!op.starts_call) continue;
      const double seconds = to_seconds(op.compute.on_cpu());
      const double running = std::max(1.0 * op.compute.load.permille / Load::kOneCore, 1.0);
      own_s += seconds;
      further_s += seconds * (is_first ? running - 1 : running);
    }
    longest_s = std::max(longest_s, own_s);
  }
  return {longest_s, further_s};
}

Retiming share_cores(OpReader& reader, const History& unshared, std::span<const Node> node_of_rank,
                     uint64_t cores, double compute_scale) {
  const std::span<const Thread> threads = reader.threads();
  std::map<Node, std::vector<uint32_t>> threads_of_node;
  for (uint32_t thread = 0; thread < threads.size(); ++thread) {
    threads_of_node[node_of_rank[threads[thread].rank]].push_back(thread);
  }
  Retiming shared{std::vector<std::vector<Time>>(threads.size())};
  for (const auto& [node, own] : threads_of_node) {
    check_interrupt();
    std::vector<Change> changes;
    for (const uint32_t thread : own) {
      shared.intervals[thread] =
          read_thread(reader, thread, unshared.at(thread), compute_scale, changes);
    }
    stretch(changes, threads, cores, compute_scale, shared);
  }
  return shared;
}

}  // namespace foretrace
