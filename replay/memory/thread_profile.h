// A thread's profile covers its whole run. It holds how often each basic block ran, and the reuse
// distances of each access site.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "replay/memory/memory_reader.h"
#include "replay/support/packing.h"
#include "tracer/format/counter.h"
#include "tracer/format/reuse_bins.h"

namespace foretrace {

struct SiteProfile {
  uint32_t site = 0;
  uint64_t bytes = 0;
  std::vector<Count> bins;

  [[nodiscard]] uint64_t references() const {
    uint64_t sum = 0;
    for (const Count& bin : bins) sum += bin.count;
    return sum;
  }
  FORETRACE_FIELDS(site, bytes, bins)
};

struct ThreadProfile {
  std::vector<Count> records;  // execution counts, keyed by `block << 1 | taken`
  std::vector<SiteProfile> sites;
  uint64_t faults = 0;

  [[nodiscard]] std::vector<uint64_t> executions(const Program& program) const {
    std::vector<uint64_t> by_block(program.blocks().size());
    for (const Count& record : records) by_block[record.key >> 1] += record.count;
    return by_block;
  }
  FORETRACE_FIELDS(records, sites, faults)
};

// Counts references by reuse-distance bin, and grows to the highest bin that has occurred.
class Histogram {
 public:
  void add(uint32_t bin, uint64_t count = 1) {
    if (bin >= counts_.size()) [[unlikely]] {
      counts_.resize(bin + 1);
    }
    counts_[bin] += count;
  }
  uint64_t operator[](uint32_t bin) const { return bin < counts_.size() ? counts_[bin] : 0; }
  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(counts_.size()); }
  [[nodiscard]] uint64_t from(uint32_t first) const {
    uint64_t sum = 0;
    for (uint32_t bin = first; bin < counts_.size(); ++bin) sum += counts_[bin];
    return sum;
  }
  [[nodiscard]] std::vector<Count> sparse() const {
    std::vector<Count> bins;
    for (uint32_t bin = 0; bin < counts_.size(); ++bin) {
      if (counts_[bin] != 0) bins.push_back({bin, counts_[bin]});
    }
    return bins;
  }

 private:
  std::vector<uint64_t> counts_;
};

// Counts the distinct cache lines that a rank's threads touch.
class Footprint {
 public:
  explicit Footprint(unsigned line_bits) : line_bits_(line_bits) {}

  void add(uint64_t line) { seen_[line / 64] |= uint64_t{1} << line % 64; }
  void add(const Samples& samples) {
    shift_ = std::max(shift_, samples.shift);
    sampled_.insert(sampled_.end(), samples.lines.begin(), samples.lines.end());
  }

  void add(const Footprint& other) {
    for (const auto& [page, mask] : other.seen_) seen_[page] |= mask;
    add(Samples{.shift = other.shift_, .lines = other.sampled_});
  }

  [[nodiscard]] uint64_t lines() const {
    constexpr size_t kFewSamples = 512;
    uint64_t seen = 0;
    for (const auto& [page, mask] : seen_) seen += std::popcount(mask);
    std::vector<uint64_t> sample = sampled_;
    std::erase_if(
        sample, [&](uint64_t line) { return !memory_trace::is_sampled(line, line_bits_, shift_); });
    std::ranges::sort(sample);
    const uint64_t distinct = sample.size() - std::ranges::unique(sample).size();
    // A small footprint is taken from the excerpts, which see nearly all of it. The address sample
    // has too few lines to estimate it.
    if (distinct < kFewSamples && 4 * seen > 3 * (distinct << shift_)) return seen;
    return std::max(seen, distinct << shift_);
  }

 private:
  unsigned line_bits_;
  std::unordered_map<uint64_t, uint64_t> seen_;
  unsigned shift_ = 0;
  std::vector<uint64_t> sampled_;
};

// Both functions fill in `profile.sites`: measure_sites from a complete trace, and estimate_sites
// from a sampled trace. estimate_sites needs `profile.records` to be filled in already.
void measure_sites(MemoryReader& trace, unsigned line_bits, ThreadProfile& profile,
                   Footprint& footprint);
void estimate_sites(MemoryReader& trace, unsigned line_bits, ThreadProfile& profile,
                    Footprint& footprint);

}  // namespace foretrace
