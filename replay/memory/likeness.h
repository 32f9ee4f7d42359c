// Decides whether two threads did so much the same that one model serves both. It needs none of
// their excerpts, whose reading takes most of a profile's time.
//
// Like threads ran the same blocks in the same proportions, and reach as often and as far back into
// the memory. Their excerpts also compress equally well, which tells regular addresses and branches
// from random ones.
#pragma once

#include <cmath>
#include <vector>

#include "replay/memory/thread_profile.h"

namespace foretrace {

class Likeness {
 public:
  // This matches no other.
  Likeness() = default;
  Likeness(MemoryReader& trace, const ThreadProfile& profile) : is_known_(trace.has_samples()) {
    if (!is_known_) return;
    const Program& program = trace.program();
    double references = 0;
    for (const Count& record : profile.records) {
      const Program::Block& block = program.blocks()[record.key >> 1];
      shares_.emplace_back(record.key, static_cast<double>(record.count) * (block.steps + 1));
      steps_ += shares_.back().second;
      references += static_cast<double>(record.count) * block.accesses;
    }
    std::ranges::sort(shares_);
    const Samples samples = trace.samples(memory_trace::kSampledLineBits[0]);
    for (const Samples::Total& total : samples.totals)
      references += static_cast<double>(total.references);
    double far = 0;
    for (const Samples::Reuse& reuse : samples.reuses) {
      const bool is_first = reuse.bin == kFirstTouchBin;
      if (!is_first && bin_middle(reuse.bin) < kFarLines) continue;
      far += static_cast<double>(reuse.references);
      log_distance_ += static_cast<double>(reuse.references) *
                       std::log2(is_first ? kLongestDistance : bin_middle(reuse.bin));
    }
    log_distance_ /= std::max(far, 1.0);
    far_share_ = far / std::max(references, 1.0);
    irregularity_ = trace.stored_bytes_per_excerpt() / memory_trace::kExcerptWords;
  }

  [[nodiscard]] bool matches(const Likeness& other) const {
    const auto are_close = [](double one, double two, double share, double least) {
      return std::abs(one - two) <= share * std::max(one, two) + least;
    };
    constexpr double kFewFar = 0.001;
    return is_known_ && other.is_known_ && are_close(steps_, other.steps_, 0.25, 0) &&
           are_close(far_share_, other.far_share_, 0.1, kFewFar) &&
           (far_share_ < kFewFar || are_close(log_distance_, other.log_distance_, 0, 0.25)) &&
           are_close(irregularity_, other.irregularity_, 0.25, 0.02) && unshared(other) < 0.03;
  }

 private:
  // The address sample says little about shorter reuse distances.
  static constexpr uint64_t kFarLines = 2048;

  // Returns the share of this thread's µops that are in blocks beyond the other thread's share.
  [[nodiscard]] double unshared(const Likeness& other) const {
    double sum = 0;
    auto theirs = other.shares_.begin();
    for (const auto& [key, steps] : shares_) {
      while (theirs != other.shares_.end() && theirs->first < key) ++theirs;
      const bool has_it = theirs != other.shares_.end() && theirs->first == key;
      sum += std::max(steps / steps_ - (has_it ? theirs->second / other.steps_ : 0), 0.0);
    }
    return sum;
  }

  bool is_known_ = false;
  std::vector<std::pair<uint32_t, double>> shares_;
  double steps_ = 0;
  double far_share_ = 0;
  double log_distance_ = 0;
  double irregularity_ = 0;
};

}  // namespace foretrace
