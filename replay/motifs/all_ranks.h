// In each iteration every rank computes, and then joins a collective if there is one.
#pragma once

#include "replay/motifs/motif.h"

namespace foretrace::motifs {

class AllRanks final : public Motif {
 public:
  explicit AllRanks(const Given& given, std::optional<Collective> kind = std::nullopt)
      : Motif(given.ranks, given.iterations()),
        kind_(kind),
        bytes_(kind == Collective::kBarrier ? 0 : given.whole("bytes", 8)),
        compute_(given.work()) {
    if (!kind && !given.values.contains("compute")) fail("needs compute=TIME");
    if (bytes_ > kLargestMessage / ranks_) fail("all ranks' bytes are over the limit of 2^48");
  }

  [[nodiscard]] std::optional<Collective> collective() const override { return kind_; }

  void fill(Rank /*rank*/, uint32_t /*step*/, Script& script) const override {
    script.compute(compute_);
    if (kind_) script.collective(*kind_, bytes_);
  }

 private:
  std::optional<Collective> kind_;
  Bytes bytes_;
  Script::Work compute_;
};

}  // namespace foretrace::motifs
