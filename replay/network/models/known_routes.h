// Remembers the routes from each rank to the last few ranks that it has sent to. Most ranks keep
// to a few partners. A route must depend on nothing but its two ranks.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "replay/network/links.h"
#include "replay/support/huge_pages.h"
#include "replay/support/prefetch.h"
#include "replay/support/small_vector.h"

namespace foretrace {

class KnownRoutes {
 public:
  struct alignas(64) Route {
    Path path;
    uint32_t count = 0;
    std::array<LinkId, 9> ids{};

    [[nodiscard]] std::span<const LinkId> links() const { return {ids.data(), count}; }
  };

  // For more ranks than the caches can serve, nothing is remembered.
  explicit KnownRoutes(size_t ranks)
      : partners_(ranks <= kMostRanks ? ranks : 0), routes_(partners_.size() * kWays) {}

  [[nodiscard, gnu::always_inline]] const Route* find(Rank from, Rank to) const {
    if (partners_.empty()) return nullptr;
    size_t found = kWays;
    for (size_t way = 0; way < kWays; ++way)
      found = partners_[from].after[way] == to + 1 ? way : found;
    return found < kWays ? &routes_[from * kWays + found] : nullptr;
  }

  // Prefetches the routes between these ranks, and passes their links to `fetch`. Each pass loads
  // the addresses that the next pass uses.
  void expect(std::span<const std::array<Rank, 2>> ends, const auto& fetch) {
    if (partners_.empty()) return;
    for (const auto& [from, to] : ends) prefetch(&partners_[from]);
    expected_.clear();
    for (const auto& [from, to] : ends) {
      const Route* route = find(from, to);
      if (route == nullptr) continue;
      prefetch(route);
      expected_.push_back(route);
    }
    for (const Route* route : expected_) std::ranges::for_each(route->links(), fetch);
  }

  void keep(Rank from, Rank to, const Path& path, std::span<const LinkId> links) {
    if (partners_.empty() || links.size() > Route().ids.size()) return;
    Partners& own = partners_[from];
    const uint32_t way = own.kept++ % kWays;
    own.after[way] = to + 1;
    Route& route = routes_[from * kWays + way];
    route.path = path;
    route.count = links.size();
    std::ranges::copy(links, route.ids.begin());
  }

 private:
  static constexpr size_t kWays = 7;
  static constexpr size_t kMostRanks = 1 << 14;

  struct alignas(32) Partners {
    std::array<Rank, kWays> after{};  // each partner plus one
    uint32_t kept = 0;
  };

  LargeVector<Partners> partners_;
  LargeVector<Route> routes_;
  SmallVector<const Route*, 1> expected_;  // scratch space
};

}  // namespace foretrace
