// All minimal and Valiant routes of a dragonfly, as the columns of Mollah et al.'s linear programs.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "replay/network/topology/groups.h"

namespace foretrace {

// A column is a set of routes of one pair, which all get the same rate.
struct RouteColumns {
  std::vector<uint32_t> pair;
  // The sparse matrix of the share of each column's routes that crosses each link.
  std::vector<uint32_t> column;
  std::vector<LinkId> link;
  std::vector<double> share;
};

// A set is one route, or `by_length` all minimal or all Valiant routes of one length. Links count
// modulo `link_period`.
RouteColumns route_columns(const Groups& groups, std::span<const std::pair<Switch, Switch>> pairs,
                           bool by_length, uint32_t link_period);

}  // namespace foretrace
