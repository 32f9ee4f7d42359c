// Estimates each access site's reuse distances from a sampled trace, which holds a sample of
// addresses and some excerpts. Let S(d) be the share of a site's references at distance d or more.
//
// Long distances span enough sampled addresses, so there S comes from the address sample, unless
// the excerpts clearly contradict it.
//
// For short distances, S comes from the excerpts. A line's first touch in an excerpt gives only a
// lower bound on its distance, so the address sample says how many of these touches reach d.
//
// A site's number of executions is exact. The excerpts give the mean lines touched per execution.
#include <algorithm>
#include <cmath>

#include "replay/memory/lines.h"
#include "replay/memory/thread_profile.h"

namespace foretrace {
namespace {

// These reuse distances are counted in sampled chunks or pages. From kFarUnits on, the address
// sample is trusted. From kMiddleUnits on, it is compared with the excerpts to correct its scale.
constexpr uint64_t kFarUnits = 32;
constexpr uint64_t kMiddleUnits = 8;
// At long distances, the address sample's share of references may differ by this much from the
// excerpts' share, because the excerpts see only some phases of a run.
constexpr double kFarSlack = 0.02;
constexpr double kMostBytes = 0x1p63;

struct SiteCounts {
  Histogram reused;    // distances of reuses within an excerpt
  Histogram at_least;  // first touches in an excerpt, by the distinct lines before them
  Histogram sampled;
  uint64_t excerpt_bytes = 0;
  double references = 0;
  double bytes = 0;
};

struct Scale {
  uint32_t far_bin;
  uint32_t middle_bin;
  double noise;  // the relative sampling error, from the number of sampled addresses
};

// Adds the excerpts' reuse distances to `sites`. Returns how often each block ran in the excerpts,
// outside their warm-up.
std::vector<uint64_t> read_excerpts(MemoryReader& trace, unsigned line_bits,
                                    std::vector<SiteCounts>& sites, Footprint& footprint) {
  const Program& program = trace.program();
  std::vector<uint64_t> executions(program.blocks().size());
  for (size_t nth = 0; nth < trace.excerpts(); ++nth) {
    const auto [warm_up, counted] = split_warm_up(program, trace.excerpt(nth));
    ReuseStack stack;
    uint64_t lines = 0;
    each_reference(program, warm_up, line_bits, [&](uint32_t, uint64_t line, uint64_t) {
      lines += stack.touch(line) == kFirstTouch ? 1 : 0;
    });
    const auto count = [&](uint32_t site, uint64_t line, uint64_t bytes) {
      const uint64_t distance = stack.touch(line);
      sites[site].excerpt_bytes += bytes;
      if (distance == kFirstTouch) {
        sites[site].at_least.add(bin_of(lines++));
      } else {
        sites[site].reused.add(bin_of(distance));
      }
    };
    for (const uint64_t* record = counted.data(); record != counted.data() + counted.size();) {
      ++executions[*record >> 1];
      record = each_reference(program, record, line_bits, count);
    }
    stack.each_line([&](uint64_t line) { footprint.add(line); });
  }
  return executions;
}

// Returns the factor that turns the address sample's counts into shares of the site's references.
double sample_weight(const SiteCounts& site, const Scale& scale, double seen) {
  const auto found =
      static_cast<double>(site.sampled[kFirstTouchBin] + site.sampled.from(scale.middle_bin));
  if (found == 0) return 1 / site.references;
  double correction = 1;
  if (seen > 0) {
    const auto far =
        static_cast<double>(site.reused.from(scale.middle_bin) + site.at_least.from(0));
    correction =
        std::clamp(far / seen * site.references / found, 1 / (1 + scale.noise), 1 + scale.noise);
  }
  return std::min(correction / site.references, 1 / found);
}

std::vector<Count> combine(const SiteCounts& site, const Scale& scale) {
  const auto seen = static_cast<double>(site.reused.from(0) + site.at_least.from(0));
  const double weight = sample_weight(site, scale, seen);
  const auto share = [&](uint64_t count) { return static_cast<double>(count) / seen; };
  Histogram bins;
  uint64_t given = 0;
  const auto give = [&](uint32_t bin, double survivors) {
    const auto count =
        static_cast<uint64_t>(std::round(std::min(survivors, 1.0) * site.references));
    if (count > given) bins.add(bin, count - std::exchange(given, count));
  };

  double sampled = static_cast<double>(site.sampled[kFirstTouchBin]) * weight;
  give(kFirstTouchBin, sampled);
  uint64_t sure = 0;
  uint64_t unknown = site.at_least.from(0);
  const uint32_t top =
      std::max({site.sampled.size(), site.reused.size(), site.at_least.size(), 2U});
  for (uint32_t bin = top - 1; bin > 1; --bin) {
    sampled += static_cast<double>(site.sampled[bin]) * weight;
    sure += site.reused[bin] + site.at_least[bin];
    unknown -= site.at_least[bin];
    const double slack = bin < scale.far_bin ? 0 : kFarSlack;
    give(bin, seen > 0 ? std::clamp(sampled, share(sure) - slack, share(sure + unknown) + slack)
                       : sampled);
  }
  give(1, 1);
  return bins.sparse();
}

}  // namespace

void estimate_sites(MemoryReader& trace, unsigned line_bits, ThreadProfile& profile,
                    Footprint& footprint) {
  const Program& program = trace.program();
  const Samples samples = trace.samples(line_bits);
  footprint.add(samples);
  std::vector<SiteCounts> sites(program.sites().size());
  const std::vector<uint64_t> counted = read_excerpts(trace, line_bits, sites, footprint);
  const std::vector<uint64_t> executions = profile.executions(program);

  for (uint32_t index = 0; index < sites.size(); ++index) {
    SiteCounts& site = sites[index];
    const Program::Site& access = program.sites()[index];
    if (access.bytes == 0) continue;
    const auto runs = static_cast<double>(executions[access.block]);
    const auto seen = static_cast<double>(counted[access.block]);
    const auto lines = static_cast<double>(site.reused.from(0) + site.at_least.from(0));
    site.references = runs * (seen > 0 ? lines / seen : 1);
    site.bytes = runs * (seen > 0 ? static_cast<double>(site.excerpt_bytes) / seen : access.bytes);
  }
  for (const Samples::Total& total : samples.totals) {
    sites[total.site].references = static_cast<double>(total.references);
    sites[total.site].bytes = static_cast<double>(total.bytes);
  }
  for (const Samples::Reuse& reuse : samples.reuses) {
    sites[reuse.site].sampled.add(reuse.bin, reuse.references);
  }

  const unsigned unit_bits = std::max(memory_trace::kChunkBits, line_bits) - line_bits;
  const auto bin_at = [&](uint64_t units) {
    return bin_of(std::min(units << (samples.shift + unit_bits), kLongestDistance));
  };
  const auto units = static_cast<double>((samples.lines.size() >> unit_bits) + 1);
  const Scale scale{bin_at(kFarUnits), bin_at(kMiddleUnits), 2 / std::sqrt(units)};
  for (uint32_t index = 0; index < sites.size(); ++index) {
    const SiteCounts& site = sites[index];
    if (site.references < 0.5) continue;
    const auto bytes = static_cast<uint64_t>(std::min(site.bytes, kMostBytes));
    profile.sites.push_back({index, bytes, combine(site, scale)});
  }
}

}  // namespace foretrace
