// A shard is the part of a replay that one thread or process runs: some switches, their nodes, and
// the ranks on those.
//
// All shards run the same window of simulated time, and then exchange letters. A window is no
// longer than the shortest latency between two shards, so no letter has an effect within the window
// in which it is written.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "replay/network/topology/topology.h"
#include "replay/support/mail.h"

namespace foretrace {

// The first value of each letter says who reads the rest. kEnd closes a window's mail.
enum class Addressee : uint8_t { kProtocol, kNetwork, kEnd };

class Shard {
 public:
  // Switches with nodes are cut into runs that have about equally many ranks. The others are dealt
  // out in turn. With `cuts_nodes`, the nodes are cut into runs instead.
  Shard(Post& post, const Topology& topology, std::span<const Node> node_of_rank, bool cuts_nodes)
      : post_(post), topology_(topology) {
    std::vector<uint32_t> places;
    for (const Node node : node_of_rank)
      places.push_back(cuts_nodes ? node : topology.switch_of(node));
    std::vector<uint32_t> sorted = places;
    std::ranges::sort(sorted);
    for (size_t nth = 1; nth < post.out.size(); ++nth)
      firsts_.push_back(sorted[nth * sorted.size() / post.out.size()]);
    for (const uint32_t place : places) owner_of_rank_.push_back(run_of(place));
  }

  [[nodiscard]] uint32_t number() const { return post_.number; }
  [[nodiscard]] uint32_t owner_of(Rank rank) const { return owner_of_rank_[rank]; }
  [[nodiscard]] bool has(Rank rank) const { return owner_of(rank) == number(); }
  [[nodiscard]] uint32_t owner_of_switch(Switch at) const {
    if (topology_.nodes_of(at).count == 0) return at % post_.out.size();
    return run_of(at);
  }

  // Sends a letter whose first effect is at `effect`, or kNever if it only informs.
  void write(uint32_t to, Time effect, const auto&... values) {
    first_effect = std::min(first_effect, effect);
    post_.out[to].put(values...);
  }

  Time window{};
  Time first_effect = kNever;  // of this window's letters
  uint64_t work = 0;           // about how many events the shard has handled

 private:
  [[nodiscard]] uint32_t run_of(uint32_t place) const {
    return std::ranges::upper_bound(firsts_, place) - firsts_.begin();
  }

  Post& post_;
  const Topology& topology_;
  std::vector<uint32_t> firsts_;  // of each shard after the first
  std::vector<uint16_t> owner_of_rank_;
};

}  // namespace foretrace
