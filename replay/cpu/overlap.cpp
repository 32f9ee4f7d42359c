#include "replay/cpu/overlap.h"

#include <algorithm>
#include <cmath>

#include "replay/cpu/access_patterns.h"
#include "replay/cpu/remedies.h"
#include "replay/cpu/sampler.h"
#include "replay/support/interrupt.h"

namespace foretrace {
namespace {

// Caches with more lines than this are not simulated: an excerpt is too short to show their
// conflicts.
constexpr uint64_t kLargestSimulated = memory_trace::kExcerptWords;
constexpr double kProfiledPage = 1 << memory_trace::kPageBits;

BySite miss_shares(const Program& program, const ThreadProfile& profile,
                   std::span<const CacheShape> shapes, const BySite& excess) {
  const MissProbabilities probabilities(shapes, false);
  BySite shares(program.sites().size(), shapes.size());
  for (const SiteProfile& site : profile.sites) {
    add_estimated(site, probabilities, excess[site.site], shares[site.site]);
    const auto references = static_cast<double>(std::max<uint64_t>(site.references(), 1));
    for (double& share : shares[site.site]) share /= references;
  }
  return shares;
}

// LRU keeps nothing of a stream that is longer than the cache, but adaptive policies keep a part.
// On Zen 5, that part is linear in size / (size + length). It is `retained` for a stream of the
// cache's size, and none at 8 times that, where the memory's bandwidth is measured. Stores keep
// half.
void retain_streams(const Program& program, const ThreadProfile& profile,
                    std::span<const Level> levels, std::span<const CacheShape> shapes,
                    std::span<const double> streaming, BySite& misses) {
  if (std::ranges::all_of(levels, [](const Level& level) { return level.retained == 0; })) return;
  const MissProbabilities lru(shapes, false);
  for (const SiteProfile& site : profile.sites) {
    const std::span<double> shares = misses[site.site];
    const double weight = streaming[site.site] / static_cast<double>(site.references());
    for (size_t level = 0; level < shapes.size(); ++level) {
      const double retained =
          levels[level].retained * (program.sites()[site.site].is_store != 0 ? 0.5 : 1);
      for (const Count& bin : site.bins) {
        if (bin.key == kFirstTouchBin) continue;
        const auto lines = static_cast<double>(shapes[level].lines);
        const double fitting = lines / (lines + static_cast<double>(bin_middle(bin.key)));
        const double kept = retained * std::clamp((18 * fitting - 2) / 7, 0.0, 1.0);
        const double saved = std::max(lru[bin.key][level] - (1 - kept), 0.0);
        shares[level] -= weight * static_cast<double>(bin.count) * saved;
      }
      shares[level] = std::clamp(shares[level], 0.0, level > 0 ? shares[level - 1] : 1);
    }
  }
}

// Describes each TLB as a fully associative cache of 4 KiB pages. Larger pages are assumed to be
// fully used, so they multiply the TLB's reach.
std::vector<CacheShape> tlb_shapes(const Processor& processor) {
  std::vector<CacheShape> shapes;
  for (const Tlb& tlb : processor.tlbs) {
    const uint64_t pages =
        std::max<uint64_t>(tlb.entries * processor.page_bytes >> memory_trace::kPageBits, 1);
    shapes.push_back({pages, pages, 0});
  }
  return shapes;
}

}  // namespace

std::vector<double> Overlap::block_costs(Rank rank, uint32_t thread, uint64_t busy_cores) {
  if (!host_.prices.empty()) {
    std::vector<double> costs(host_.lines->program().blocks().size());
    for (uint32_t block = 0; block < costs.size(); ++block) {
      const auto price = host_.prices.find(host_.lines->identity(block));
      if (price != host_.prices.end()) costs[block] = price->second;
    }
    return costs;
  }
  return block_costs(rank, thread, busy_cores, host_.lines->thread(rank, thread),
                     host_.pages != nullptr ? host_.pages->thread(rank, thread) : ThreadProfile{});
}

std::vector<double> Overlap::block_costs(Rank rank, uint32_t thread, uint64_t busy_cores,
                                         const ThreadProfile& lines,
                                         const ThreadProfile& pages) const {
  const Processor& processor = host_.processor;
  const Program& program = host_.lines->program();
  const unsigned line_bits = host_.lines->index().line_bits;
  ExcerptStudy& study = host_.studies->of({rank, thread});

  const uint64_t team = std::max<uint64_t>(busy_cores / host_.ranks_on_node.at(rank), 1);
  const std::vector<CacheShape> caches = processor.shares(busy_cores, [&](uint64_t sharers) {
    return host_.lines->index().ranks.at(rank).overlap(std::min(sharers, team));
  });
  const auto is_large = [](const CacheShape& cache) { return cache.lines > kLargestSimulated; };
  AccessPatterns patterns = study.patterns;
  BySite misses =
      miss_shares(program, lines, caches,
                  study.conflicts({caches.begin(), std::ranges::find_if(caches, is_large)}));
  retain_streams(program, lines, processor.levels, caches, patterns.streaming, misses);
  remedy_misses(host_, misses, patterns);
  const SiteRatios ratios{std::move(misses),
                          miss_shares(program, pages, tlb_shapes(processor), {0, 0}),
                          patterns.streaming, patterns.striding, patterns.starting};

  Core core(processor, program, {processor, ratios, line_bits, busy_cores}, patterns.mispredicted);
  core.shorten(shortened_steps(host_));
  Sampler sampler(core, program, study.is_minor);
  for (const std::vector<uint64_t>& slice : study.slices) sampler.offer(slice, host_.is_rough);
  if (!host_.is_rough) {
    for (const std::vector<uint64_t>& slice : study.rare_slices) sampler.offer(slice);
  }
  const double step_s = sampler.seconds_per_step();

  const std::vector<uint64_t> executions = lines.executions(program);
  std::vector<uint64_t> mean_bytes(program.sites().size());
  for (const SiteProfile& site : lines.sites) {
    const uint64_t runs = executions[program.sites()[site.site].block];
    mean_bytes[site.site] = site.bytes / std::max<uint64_t>(runs, 1);
  }
  std::vector<double> costs;
  for (uint32_t block = 0; block < executions.size(); ++block) {
    check_interrupt();
    if (executions[block] > 0 && !sampler.has_run(block) && !study.is_minor[block]) {
      sampler.run_alone(block, mean_bytes);
    }
    // A like thread may run blocks that this thread does not.
    costs.push_back(sampler.has_run(block) ? sampler.mean(block)
                                           : step_s * program.blocks()[block].steps);
  }
  return costs;
}

// The recording counted faults of 4 KiB pages, so the count is scaled to the machine's page size.
double Overlap::added_seconds(const Work& work) const {
  if (!host_.counts_faults) return 0;
  return static_cast<double>(work.faults) * host_.processor.fault_s * kProfiledPage /
         static_cast<double>(host_.processor.page_bytes);
}

double Overlap::barrier_seconds(size_t threads) const {
  return host_.processor.barrier_s * std::log2(threads);
}

}  // namespace foretrace
