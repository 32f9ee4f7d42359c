#include "replay/cache/profile.h"

#include <bit>
#include <map>
#include <optional>
#include <unordered_map>

#include "replay/cache/lines.h"
#include "replay/core/interner.h"
#include "replay/sources/memory_reader.h"

namespace foretrace {
namespace {

struct Shared {
  unsigned line_bits;
  ProfileIndex index;
  Interner<std::string> sites;
  std::map<std::string, uint32_t> first_block_of_module;
};

class ThreadProfiler : public MemoryVisitor {
 public:
  // `intervals` already holds those of stream 0, unless this is its thread.
  ThreadProfiler(Shared& shared, std::vector<Interval>& intervals)
      : shared_(shared), intervals_(intervals) {
    references_.reserve_keys(kBins);
  }

  void module(const ModuleTable& table) {
    std::vector<BlockProfile>& blocks = shared_.index.blocks;
    const auto [entry, added] =
        shared_.first_block_of_module.try_emplace(table.bytes, blocks.size());
    for (uint32_t nth = 0; nth < table.blocks.size(); ++nth) {
      const hooks::Block& block = table.blocks[nth];
      shared_block_.push_back(entry->second + nth);
      if (!added) continue;
      blocks.push_back({&table.strings[block.function],
                        &table.strings[block.file],
                        block.line,
                        block.operations,
                        block.divisions,
                        block.flops,
                        block.untraced,
                        0,
                        {}});
    }
    executions_.reserve_keys(blocks.size());
  }

  void block(uint32_t block) { executions_.add(shared_block_[block]); }

  void access(uint32_t block, uint64_t address, uint64_t bytes) {
    bytes_ += bytes;
    std::vector<uint64_t>& by_bin = shared_.index.blocks[shared_block_[block]].references_by_bin;
    each_line(address, bytes, shared_.line_bits, [&](uint64_t line) {
      const uint32_t bin = bin_of(stack_.touch(line));
      references_.add(bin);
      if (bin >= by_bin.size()) by_bin.resize(bin + 1);
      ++by_bin[bin];
    });
  }

  void follow(uint64_t interval) {
    end_following();
    followed_ = interval;
  }

  void lead(uint32_t stream) {
    end_following();
    stream_ = stream;
  }

  void cut(const std::string& site) {
    const uint32_t before = shared_.sites(site);
    Interval& interval = intervals_.emplace_back(
        Interval{stream_.value_or(0), std::exchange(after_, before), before, {}});
    hand_over(interval);
  }

  void finish(std::unordered_map<uint64_t, uint64_t>& touched_by_page) {
    if (stream_) {
      cut("");
    } else {
      end_following();
    }
    stack_.each_page([&](uint64_t page, uint64_t mask) { touched_by_page[page] |= mask; });
  }

 private:
  void hand_over(Interval& interval) {
    Work work{executions_.take(), references_.take(), std::exchange(bytes_, 0)};
    for (const Count& block : work.executions) {
      shared_.index.blocks[block.key].executions += block.count;
    }
    if (!work.executions.empty() || work.bytes > 0) interval.threads.push_back(std::move(work));
  }

  void end_following() {
    if (followed_ < intervals_.size()) hand_over(intervals_[followed_]);
  }

  Shared& shared_;
  std::vector<Interval>& intervals_;
  std::vector<uint32_t> shared_block_;
  ReuseStack stack_;
  Counter executions_;
  Counter references_;
  uint64_t bytes_ = 0;
  std::optional<uint32_t> stream_;
  uint64_t followed_ = 0;
  uint32_t after_ = 0;
};

}  // namespace

void Profile::build(const std::vector<std::vector<std::string>>& traces, uint64_t line_bytes,
                    const std::string& path) {
  Shared shared{static_cast<unsigned>(std::countr_zero(line_bytes)), {}, {}, {}};
  shared.sites("");
  CachedFileWriter file(path);
  Packer packer;
  for (const std::vector<std::string>& threads : traces) {
    std::vector<Interval> intervals;
    std::unordered_map<uint64_t, uint64_t> touched_by_page;
    for (const std::string& thread : threads) {
      ThreadProfiler profiler(shared, intervals);
      MemoryReader(thread).read(profiler);
      profiler.finish(touched_by_page);
    }
    for (const auto& [page, mask] : touched_by_page)
      shared.index.distinct_lines += std::popcount(mask);
    packer(intervals);
    shared.index.ranks.push_back(file.append(packer));
  }
  shared.index.sites = shared.sites.values();
  file.finish(shared.index);
}

}  // namespace foretrace
