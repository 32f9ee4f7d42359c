#include "replay/cpu/excerpt_study.h"

#include <algorithm>
#include <numeric>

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

class SliceChooser {
 public:
  SliceChooser(const Program& program, const std::vector<bool>& is_minor, size_t excerpts)
      // The period is odd, so that the slices do not lie at the same offset in every excerpt.
      : program_(program),
        is_minor_(is_minor),
        runs_(program.blocks().size()),
        one_in_(std::min<size_t>(excerpts / 2, 20) | 1) {}

  void add(std::span<const uint64_t> records, std::vector<std::vector<uint64_t>>& chosen) {
    constexpr size_t kSliceWords = 1 << 13;
    for (size_t first = 0, end = 0; first < records.size(); first = end) {
      bool is_new = false;
      for (; end < records.size() && end < first + kSliceWords;
           end += program_.length(records[end])) {
        is_new |= runs_[records[end] >> 1] < kEnoughRuns && !is_minor_[records[end] >> 1];
      }
      if (slices_++ % one_in_ != 0 && !is_new) continue;
      for (size_t at = first; at < end; at += program_.length(records[at]))
        ++runs_[records[at] >> 1];
      chosen.emplace_back(&records[first], records.data() + end);
    }
  }

 private:
  const Program& program_;
  const std::vector<bool>& is_minor_;
  std::vector<uint64_t> runs_;
  size_t one_in_;
  size_t slices_ = 0;
};

}  // namespace

ExcerptStudy::ExcerptStudy(const Profile& profile, ThreadId thread, size_t most_excerpts)
    : profile_(profile), thread_(thread), most_excerpts_(most_excerpts) {
  const Program& program = profile.program();
  is_minor = minor_blocks(program, profile.thread(thread.rank, thread.number).executions(program));
  const std::unique_ptr<MemoryReader> trace = profile.trace(thread.rank, thread.number);
  const std::vector<size_t> excerpts = trace->spread(most_excerpts);
  SliceChooser chooser(program, is_minor, excerpts.size());
  patterns = find_access_patterns(
      *trace, excerpts, profile.index().line_bits,
      [&](std::span<const uint64_t> records) { chooser.add(records, slices); });
}

const BySite& ExcerptStudy::conflicts(std::span<const CacheShape> caches) {
  std::vector<uint64_t> key;
  for (const CacheShape& cache : caches)
    key.insert(key.end(), {cache.lines, cache.ways, cache.page_lines});
  if (const auto known = conflicts_.find(key); known != conflicts_.end()) return known->second;
  const std::unique_ptr<MemoryReader> trace = profile_.trace(thread_.rank, thread_.number);
  Conflicts found =
      find_conflicts(*trace, trace->spread(most_excerpts_), profile_.index().line_bits, caches);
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
