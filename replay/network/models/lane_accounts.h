// Tells which routes the flows of a bundle with several lanes (bundles.h) have used.
//
// The lanes serve all of the bundle's flows together, each at its own rate. So each lane has an
// account of the bytes that it has moved, and a flow that ends draws its bytes from those accounts.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "replay/network/topology/topology.h"
#include "replay/support/pool.h"
#include "replay/support/units.h"

namespace foretrace {

class LaneAccounts {
 public:
  // Call it for a new lane, and for one that moves to another route.
  void open(uint32_t bundle, uint32_t lane, std::span<const Hop> route, Time now) {
    of_bundle_.resize(std::max<size_t>(of_bundle_.size(), bundle + 1));
    place_of_.resize(std::max<size_t>(place_of_.size(), lane + 1));
    std::vector<Account>& accounts = of_bundle_[bundle];
    for (Account& old : accounts) {
      if (old.lane == lane) old = {std::move(old.route), kNone, old.bytes_at(now)};
    }
    const auto is_spent = [](const Account& each) { return each.lane == kNone && each.bytes < 1; };
    auto place = std::ranges::find_if(accounts, is_spent);
    if (place == accounts.end()) place = accounts.emplace(place);
    *place = {{route.begin(), route.end()}, lane};
    place_of_[lane] = place - accounts.begin();
  }

  void set_rate(uint32_t bundle, uint32_t lane, Bandwidth rate, Time now) {
    // A bundle that was not opened here has one lane.
    if (bundle >= of_bundle_.size() || of_bundle_[bundle].empty()) return;
    Account& account = of_bundle_[bundle][place_of_[lane]];
    account.bytes = account.bytes_at(now);
    account.since = now;
    account.bytes_per_ps = rate.bytes_per_ps;
  }

  // Splits a flow that has ended, and calls `carried(route, bytes)` for each part.
  void draw(uint32_t bundle, Bytes bytes, Time now, const auto& carried) {
    std::vector<Account>& accounts = of_bundle_[bundle];
    while (bytes > 0) {
      auto from = std::ranges::max_element(accounts, {},
                                           [&](const Account& each) { return each.bytes_at(now); });
      Bytes part = std::min<Bytes>(bytes, std::llround(std::max(from->bytes_at(now), 0.0)));
      // Rounding and backdated rates leave a little that no account has.
      if (part == 0) {
        from = std::ranges::max_element(accounts, {}, &Account::bytes_per_ps);
        part = bytes;
      }
      from->bytes -= static_cast<double>(part);
      bytes -= part;
      carried(from->route, part);
    }
  }

  void close(uint32_t bundle) { of_bundle_[bundle].clear(); }

 private:
  struct Account {
    std::vector<Hop> route;
    uint32_t lane = kNone;  // kNone once the lane has left this route
    double bytes = 0;       // moved until `since`, and not yet drawn
    double bytes_per_ps = 0;
    Time since{};

    [[nodiscard]] double bytes_at(Time now) const {
      return bytes + bytes_per_ps * static_cast<double>((now - since).count());
    }
  };

  std::vector<std::vector<Account>> of_bundle_;
  std::vector<uint32_t> place_of_;  // each lane's, among its bundle's accounts
};

}  // namespace foretrace
