// Sums the transfers, hops and hop-bytes of a replay. The sums do not depend on the order in which
// transfers are added.
#pragma once

#include "replay/history/outcome.h"
#include "replay/support/sum.h"

namespace foretrace {

class HopTotals {
 public:
  // Adds a transfer. `hops` is fractional only for the few transfers that take routes of several
  // lengths, so whole counts are summed as integers, which is faster than a Sum.
  void add(double hops, Bytes bytes) {
    const auto whole = static_cast<uint32_t>(hops);
    whole == hops ? add_whole(whole, bytes) : add_mean(hops, bytes);
  }
  void add_whole(uint32_t hops, Bytes bytes) {
    ++transfers_;
    hops_ += hops;
    hop_bytes_ += Wide{hops} * bytes;
  }

  // Adds the transfers of `other`.
  void operator+=(const HopTotals& other) {
    transfers_ += other.transfers_;
    hops_ += other.hops_;
    hop_bytes_ += other.hop_bytes_;
    mean_hops_ += other.mean_hops_;
    mean_hop_bytes_ += other.mean_hop_bytes_;
  }

  [[nodiscard]] uint64_t transfers() const { return transfers_; }
  void write(Outcome& outcome) const {
    outcome.transfers = transfers_;
    outcome.hops = static_cast<double>(hops_) + mean_hops_.value();
    outcome.hop_bytes = static_cast<double>(hop_bytes_) + mean_hop_bytes_.value();
  }

 private:
  [[gnu::noinline]] void add_mean(double hops, Bytes bytes) {
    ++transfers_;
    mean_hops_ += hops;
    mean_hop_bytes_ += hops * static_cast<double>(bytes);
  }

  uint64_t transfers_ = 0;
  int64_t hops_ = 0;
  Wide hop_bytes_ = 0;
  Sum mean_hops_;
  Sum mean_hop_bytes_;
};

}  // namespace foretrace
