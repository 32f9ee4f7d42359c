// In each iteration every rank computes, and then joins a collective if there is one.
#pragma once

#include <optional>

#include "replay/jobs/motifs/motif.h"

namespace foretrace::motifs {

class AllRanks final : public Motif {
 public:
  explicit AllRanks(const Given& given, std::optional<Collective> kind = std::nullopt)
      : Motif(given, given.iterations()),
        kind_(kind),
        bytes_(kind == Collective::kBarrier ? 0 : given.whole("bytes", 8)) {
    if (!kind && !given.values.contains("compute")) fail("needs compute=TIME");
    const bool has_blocks =
        kind != Collective::kBcast && kind != Collective::kReduce && kind != Collective::kAllreduce;
    if (has_blocks && bytes_ > kLargestMessage / ranks_) {
      fail("the bytes of all ranks together are over the limit of 2^48");
    }
    if (kind != Collective::kAllgatherv) return;
    const uint64_t sources = given.whole("sources", ranks_);
    if (sources > ranks_) fail("has more sources than the ", ranks_, " ranks");
    for (uint64_t nth = 0; nth < sources; ++nth) {
      const auto owner = static_cast<uint32_t>(nth * ranks_ / sources);
      if (nth == 0 || blocks_.back().first + blocks_.back().count != owner) {
        blocks_.push_back({true, owner, 0, bytes_});
      }
      ++blocks_.back().count;
    }
  }

  [[nodiscard]] Collectives collectives() const override {
    return kind_ ? Collectives{*kind_, steps_} : Collectives{};
  }

  void fill(Rank /*rank*/, uint32_t /*step*/, Script& script) const override {
    script.compute(compute_);
    if (kind_) script.collective(*kind_, bytes_, blocks_);
  }

 private:
  std::optional<Collective> kind_;
  Bytes bytes_;
  std::vector<PeerBytes> blocks_;  // the non-empty blocks of an Allgatherv
};

}  // namespace foretrace::motifs
