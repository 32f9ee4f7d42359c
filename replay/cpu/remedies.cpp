#include "replay/cpu/remedies.h"

#include <map>

#include "replay/cpu/chains.h"

namespace foretrace {
namespace {

std::vector<uint32_t> blocks_with(const ComputeHost& host, Remedy remedy) {
  std::vector<uint32_t> blocks;
  const auto found = host.remedies.find(remedy);
  if (found == host.remedies.end()) return blocks;
  for (uint32_t nth = 0; nth < host.lines->program().blocks().size(); ++nth) {
    if (found->second.contains(host.lines->identity(nth))) blocks.push_back(nth);
  }
  return blocks;
}

// The block uses all of each line that it misses, and the prefetcher follows it. A block's sites
// are limited together, because in an unrolled loop one site has all the misses of an array.
void put_in_order(const ComputeHost& host, const Program::Block& block, BySite& misses,
                  AccessPatterns& patterns) {
  const Program& program = host.lines->program();
  const auto line = static_cast<double>(uint64_t{1} << host.lines->index().line_bits);
  std::vector<uint32_t> sites;
  double lines = 0;
  for (uint32_t site = block.first_site; site < block.first_site + block.accesses; ++site) {
    if (program.sites()[site].bytes == 0) continue;
    sites.push_back(site);
    lines += program.sites()[site].bytes / line;
    patterns.streaming[site] = 1;
  }
  for (size_t level = 0; level + 1 < host.processor.levels.size(); ++level) {
    double missed = 0;
    for (const uint32_t site : sites) missed += misses[site][level];
    if (missed <= lines) continue;
    for (const uint32_t site : sites) misses[site][level] *= lines / missed;
  }
}

}  // namespace

void remedy_misses(const ComputeHost& host, BySite& misses, AccessPatterns& patterns) {
  const std::vector<Program::Block>& blocks = host.lines->program().blocks();
  for (const uint32_t nth : blocks_with(host, Remedy::kInOrder))
    put_in_order(host, blocks[nth], misses, patterns);
  for (const uint32_t nth : blocks_with(host, Remedy::kHalfTraffic)) {
    const Program::Block& block = blocks[nth];
    for (uint32_t site = block.first_site; site < block.first_site + block.accesses; ++site)
      misses[site].back() *= 1 - patterns.streaming[site] / 2;
  }
}

std::vector<bool> shortened_steps(const ComputeHost& host) {
  const Program& program = host.lines->program();
  std::map<uint32_t, std::vector<uint32_t>> loops;
  for (const uint32_t nth : blocks_with(host, Remedy::kFourChains))
    loops[program.blocks()[nth].loop].push_back(nth);
  if (loops.empty()) return {};
  std::vector<bool> is_chained(program.step_count());
  for (const auto& [loop, blocks] : loops) {
    if (loop != hooks::kNoLoop) mark_chains(program, blocks, is_chained);
  }
  return is_chained;
}

}  // namespace foretrace
