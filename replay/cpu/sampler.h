// Runs slices of a trace on the simulated core, and keeps each block's mean time.
//
// A block has settled once enough slices agree on its time. A slice is left out if nearly all of
// its µops are in settled blocks, and no block in it that matters is short of runs.
#pragma once

#include <span>
#include <vector>

#include "replay/cpu/core.h"
#include "replay/cpu/excerpt_study.h"
#include "replay/support/interrupt.h"

namespace foretrace {

class Sampler {
 public:
  Sampler(Core& core, const Program& program, const std::vector<bool>& is_minor)
      : core_(core),
        program_(program),
        blocks_(program.blocks()),
        is_minor_(is_minor),
        tallies_(blocks_.size()) {}

  // With `is_rough`, only the start of a long slice runs.
  void offer(std::span<const uint64_t> slice, bool is_rough = false) {
    check_interrupt();
    if (has_settled(slice)) return;
    // The start of a slice overlaps with the end of the last one, which may be of another loop.
    constexpr size_t kLongSlice = 4096;
    constexpr size_t kWarmUpWords = 384;
    const size_t counted = slice.size() >= kLongSlice ? kWarmUpWords : 0;
    const size_t end = is_rough && counted > 0 ? enough_words(slice) : slice.size();
    for (size_t at = 0; at < end; at += program_.length(slice[at])) {
      if (at < counted) {
        core_.run(&slice[at]);
      } else {
        run(&slice[at]);
      }
    }
    end_slice();
  }

  // Times a block that appears in no excerpt, by running it in a loop on new cache lines each time.
  void run_alone(uint32_t index, const std::vector<uint64_t>& bytes) {
    constexpr uint64_t kRuns = 16;
    const Program::Block& block = blocks_[index];
    for (uint64_t nth = 0; nth < kRuns; ++nth) {
      std::vector<uint64_t> record{uint64_t{index} << 1};
      for (uint32_t site = block.first_site; site < block.first_site + block.accesses; ++site) {
        record.push_back(uint64_t{site + 1} << 24 | nth << 12);
        if (program_.sites()[site].bytes == 0) record.push_back(bytes[site]);
      }
      run(record.data());
    }
    end_slice();
  }

  [[nodiscard]] double seconds_per_step() const {
    double seconds = 0;
    double steps = 1;
    for (uint32_t block = 0; block < blocks_.size(); ++block) {
      seconds += tallies_[block].all.seconds;
      steps += tallies_[block].all.runs * blocks_[block].steps;
    }
    return seconds / steps;
  }
  [[nodiscard]] bool has_run(uint32_t block) const { return tallies_[block].all.runs > 0; }
  [[nodiscard]] double mean(uint32_t block) const { return tallies_[block].all.mean(); }

 private:
  struct Sum {
    double seconds = 0;
    double runs = 0;
    [[nodiscard]] double mean() const { return seconds / runs; }
  };
  struct Tally {
    Sum all;
    Sum slice;
    double squares = 0;  // of each slice's mean, weighted by its runs
    unsigned slices = 0;
    bool has_settled = false;

    void end_slice() {
      constexpr unsigned kLeastSlices = 4;
      constexpr double kStandardError = 0.01;
      all = {all.seconds + slice.seconds, all.runs + slice.runs};
      squares += slice.seconds * slice.mean();
      slice = {};
      const double variance = squares / all.runs - all.mean() * all.mean();
      ++slices;
      has_settled = slices >= kLeastSlices &&
                    variance <= (slices - 1) * std::pow(kStandardError * all.mean(), 2);
    }
  };

  [[nodiscard]] bool has_settled(std::span<const uint64_t> slice) const {
    constexpr double kOpenShare = 0.05;
    double steps = 0;
    double open_steps = 0;
    for (size_t at = 0; at < slice.size(); at += program_.length(slice[at])) {
      const Tally& tally = tallies_[slice[at] >> 1];
      if (tally.all.runs < kEnoughRuns && !is_minor_[slice[at] >> 1]) return false;
      steps += blocks_[slice[at] >> 1].steps;
      if (!tally.has_settled) open_steps += blocks_[slice[at] >> 1].steps;
    }
    return open_steps < kOpenShare * steps;
  }

  // Returns the words up to the last block that the slice's first third and earlier slices lack.
  [[nodiscard]] size_t enough_words(std::span<const uint64_t> slice) const {
    std::vector<bool> is_seen(blocks_.size());
    size_t words = slice.size() / 3;
    for (size_t at = 0; at < slice.size(); at += program_.length(slice[at])) {
      const uint64_t block = slice[at] >> 1;
      if (!is_seen[block] && !has_run(block) && !is_minor_[block]) words = std::max(words, at + 1);
      is_seen[block] = true;
    }
    return words;
  }

  void run(const uint64_t* record) {
    Sum& sum = tallies_[*record >> 1].slice;
    if (sum.runs == 0) in_slice_.push_back(*record >> 1);
    sum = {sum.seconds + core_.run(record), sum.runs + 1};
  }

  void end_slice() {
    for (const uint64_t block : std::exchange(in_slice_, {})) tallies_[block].end_slice();
  }

  Core& core_;
  const Program& program_;
  const std::vector<Program::Block>& blocks_;
  const std::vector<bool>& is_minor_;
  std::vector<Tally> tallies_;
  std::vector<uint64_t> in_slice_;
};

}  // namespace foretrace
