// Sums bytes by sending rank, MPI call and route, which saves most of the work for each hop.
#pragma once

#include <span>
#include <vector>

#include "replay/network/topology/topology.h"
#include "replay/network/transfer.h"
#include "replay/support/append.h"
#include "replay/support/hashing.h"
#include "replay/support/id_table.h"

namespace foretrace {

class RouteSums {
 public:
  void add(std::span<const Hop> route, Rank rank, uint32_t call, Bytes bytes) {
    constexpr size_t kBatch = 512;
    uint64_t hash = mix(rank, call);
    for (const Hop& hop : route) hash = mix(hash, hop.link);
    numbers_.prefetch_place(hash);
    batch_.add({hash, bytes, rank, call}, route);
    if (batch_.rows.size() == kBatch) add_batch();
  }

  [[nodiscard]] size_t size() const { return sums_.rows.size(); }

  // Calls `visit(route, rank, call, bytes)` for each sum, and forgets them.
  void take(const auto& visit) {
    add_batch();
    for (const Row& sum : sums_.rows) visit(sums_.route_of(sum), sum.rank, sum.call, sum.bytes);
    *this = {};
  }

 private:
  struct Row {
    uint64_t hash;
    Bytes bytes;
    Rank rank;
    uint32_t call;
    uint32_t first_hop = 0;
    uint32_t hops = 0;
  };
  struct Table {
    LargeVector<Row> rows;
    std::vector<Hop> hops;

    void add(const Row& row, std::span<const Hop> route) {
      append(rows, row.hash, row.bytes, row.rank, row.call, static_cast<uint32_t>(hops.size()),
             static_cast<uint32_t>(route.size()));
      hops.insert(hops.end(), route.begin(), route.end());
    }
    [[nodiscard]] std::span<const Hop> route_of(const Row& row) const {
      return std::span(hops).subspan(row.first_hop, row.hops);
    }
  };

  // In one loop, the look-ups' cache misses overlap.
  void add_batch() {
    for (const Row& row : batch_.rows) {
      IdTable::Entry& entry =
          numbers_.find(row.hash, [&](uint32_t id) { return sums_.rows[id].hash == row.hash; });
      if (entry.id != kNone) {
        add_bytes(sums_.rows[entry.id].bytes, row.bytes);
      } else {
        numbers_.put(entry, {static_cast<uint32_t>(row.hash), static_cast<uint32_t>(size())});
        sums_.add(row, batch_.route_of(row));
      }
    }
    batch_.rows.clear();
    batch_.hops.clear();
  }

  Table batch_, sums_;
  IdTable numbers_;  // finds the sums by hash
};

}  // namespace foretrace
