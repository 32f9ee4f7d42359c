#include "replay/cpu/excerpt_study.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace foretrace {
namespace {

// Returns for each block whether it is among the lightest, which together have 0.5 % of the µops.
std::vector<bool> minor_blocks(const Program& program, const std::vector<uint64_t>& executions) {
  constexpr double kMinorShare = 0.005;
  std::vector<std::pair<double, uint32_t>> weights;
  double left = 0;
  for (uint32_t block = 0; block < executions.size(); ++block) {
    const Program::Block& own = program.blocks()[block];
    // A copy of any length, or a function of libm, is a single step.
    const bool is_plain =
        own.words == own.accesses &&
        std::ranges::count(program.steps(own), hooks::Kind::kMath, &hooks::Step::kind) == 0;
    const double weight = static_cast<double>(executions[block]) * (own.steps + 1);
    if (is_plain) weights.emplace_back(weight, block);
    left += kMinorShare * weight;
  }
  // The few blocks of a small program are all timed.
  constexpr double kSmallProgram = 1 << 20;
  std::vector<bool> is_minor(executions.size());
  if (left < kMinorShare * kSmallProgram) return is_minor;
  std::ranges::sort(weights);
  for (const auto& [weight, block] : weights) is_minor[block] = (left -= weight) >= 0;
  return is_minor;
}

// Returns how often each block is to run in the slices: in proportion to its executions, so that
// the start of a slice weighs little in a block that matters much.
std::vector<uint64_t> wanted_runs(const Program& program, std::vector<uint64_t> executions,
                                  const std::vector<bool>& is_minor) {
  constexpr double kSteps = 1 << 20;
  double steps = kSteps;
  for (uint32_t block = 0; block < executions.size(); ++block)
    steps += static_cast<double>(executions[block]) * program.blocks()[block].steps;
  for (uint32_t block = 0; block < executions.size(); ++block) {
    const auto share =
        static_cast<uint64_t>(static_cast<double>(executions[block]) * kSteps / steps);
    executions[block] = is_minor[block] ? 0 : std::max<uint64_t>(share, kEnoughRuns);
  }
  return executions;
}

// Chooses slices at regular distances, and short ones for the blocks that these hardly run.
class SliceChooser {
 public:
  using Slice = std::vector<uint64_t>;

  SliceChooser(const Program& program, std::vector<uint64_t> wanted, size_t excerpts)
      // The period is odd, so that the slices do not lie at the same offset in every excerpt.
      : program_(program),
        wanted_(std::move(wanted)),
        runs_(program.blocks().size()),
        one_in_(std::min<size_t>(excerpts / 2, 20) | 1) {}

  void add(std::span<const uint64_t> records) {
    while (!records.empty()) {
      const bool is_regular = parts_ / kShortInRegular % one_in_ == 0;
      const size_t parts = is_regular ? kShortInRegular - parts_ % kShortInRegular : 1;
      parts_ += parts;
      size_t end = 0;
      while (end < std::min(records.size(), parts * kShortWords))
        end += program_.length(records[end]);
      const std::span<const uint64_t> slice = records.first(end);
      if (is_regular) {
        count(regular_.emplace_back(slice.begin(), slice.end()));
      } else if (has_wanted_runs(slice)) {
        count(slice);
        further_[parts_].assign(slice.begin(), slice.end());
      }
      records = records.subspan(end);
    }
  }

  // Later regular slices have made many of the short ones needless. Adjacent ones are joined.
  std::pair<std::vector<Slice>, std::vector<Slice>> finish() {
    std::vector<Slice> needed;
    std::ranges::fill(runs_, 0);
    for (const Slice& slice : regular_) count(slice);
    size_t last = 0;
    for (const auto& [part, slice] : further_) {
      if (!has_wanted_runs(slice)) continue;
      count(slice);
      const bool follows = std::exchange(last, part) + 1 == part && !needed.empty();
      if (!follows || needed.back().size() >= kShortInRegular * kShortWords) needed.emplace_back();
      needed.back().insert(needed.back().end(), slice.begin(), slice.end());
    }
    return {std::move(regular_), std::move(needed)};
  }

 private:
  static constexpr size_t kShortWords = 1 << 11;
  static constexpr size_t kShortInRegular = 4;

  [[nodiscard]] bool has_wanted_runs(std::span<const uint64_t> slice) const {
    for (size_t at = 0; at < slice.size(); at += program_.length(slice[at])) {
      if (runs_[slice[at] >> 1] < wanted_[slice[at] >> 1]) return true;
    }
    return false;
  }
  void count(std::span<const uint64_t> slice) {
    for (size_t at = 0; at < slice.size(); at += program_.length(slice[at]))
      ++runs_[slice[at] >> 1];
  }

  const Program& program_;
  std::vector<uint64_t> wanted_;
  std::vector<uint64_t> runs_;
  size_t one_in_;
  size_t parts_ = 0;
  std::vector<Slice> regular_;
  std::map<size_t, Slice> further_;  // by their place in the run
};

// Chooses the excerpts in which to look for conflict misses: some at regular distances, and any
// that is much about blocks which these have hardly shown.
class ExcerptChooser {
 public:
  ExcerptChooser(const Program& program, size_t excerpts)
      : program_(program), shown_(program.blocks().size()), one_in_(excerpts / kRegular | 1) {}

  bool takes(std::span<const uint64_t> records) {
    constexpr size_t kOneWordIn = 10;
    if (offered_++ % one_in_ != 0) {
      size_t new_words = 0;
      for (size_t at = 0; at < records.size(); at += program_.length(records[at])) {
        if (shown_[records[at] >> 1] < kEnoughWords) new_words += program_.length(records[at]);
      }
      if (kOneWordIn * new_words < records.size()) return false;
    }
    for (size_t at = 0; at < records.size(); at += program_.length(records[at]))
      shown_[records[at] >> 1] += program_.length(records[at]);
    return true;
  }

 private:
  static constexpr size_t kRegular = 32;
  static constexpr size_t kEnoughWords = 1 << 12;

  const Program& program_;
  std::vector<uint64_t> shown_;
  size_t one_in_;
  size_t offered_ = 0;
};

}  // namespace

ExcerptStudy::ExcerptStudy(const Profile& profile, ThreadId thread, size_t most_excerpts)
    : profile_(profile), thread_(thread) {
  const Program& program = profile.program();
  const auto executions = profile.thread(thread.rank, thread.number).executions(program);
  is_minor = minor_blocks(program, executions);
  const std::unique_ptr<MemoryReader> trace = profile.trace(thread.rank, thread.number);
  const std::vector<size_t> excerpts = trace->spread(most_excerpts);
  SliceChooser chooser(program, wanted_runs(program, executions, is_minor), excerpts.size());
  // All excerpts of a short exact trace are kept, because they join up.
  const bool is_whole = trace->is_whole() && excerpts.size() == trace->excerpts();
  ExcerptChooser for_conflicts(program, is_whole ? 0 : excerpts.size());
  auto next = excerpts.begin();
  patterns = find_access_patterns(*trace, excerpts, profile.index().line_bits,
                                  [&](std::span<const uint64_t> records) {
                                    chooser.add(records);
                                    if (for_conflicts.takes(records)) simulated_.push_back(*next);
                                    ++next;
                                  });
  std::tie(slices, rare_slices) = chooser.finish();
}

const BySite& ExcerptStudy::conflicts(std::span<const CacheShape> caches) {
  std::vector<uint64_t> key;
  for (const CacheShape& cache : caches)
    key.insert(key.end(), {cache.lines, cache.ways, cache.page_lines});
  if (const auto known = conflicts_.find(key); known != conflicts_.end()) return known->second;
  const std::unique_ptr<MemoryReader> trace = profile_.trace(thread_.rank, thread_.number);
  Conflicts found = find_conflicts(*trace, simulated_, profile_.index().line_bits, caches);
  return conflicts_.emplace(key, std::move(found.excess)).first->second;
}

ExcerptStudies::ExcerptStudies(const Profile& profile) : profile_(profile) {
  constexpr size_t kExcerptsInAll = 256;
  const size_t threads = std::max<size_t>(profile.distinct_threads().size(), 1);
  excerpts_per_thread_ = std::clamp<size_t>(kExcerptsInAll / threads, 16, 128);
}

ExcerptStudy& ExcerptStudies::of(ThreadId thread) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<ExcerptStudy>& study = studies_[thread];
  lock.unlock();
  if (!study) study = std::make_unique<ExcerptStudy>(profile_, thread, excerpts_per_thread_);
  return *study;
}

}  // namespace foretrace
