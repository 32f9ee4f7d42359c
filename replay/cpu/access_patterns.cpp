#include "replay/cpu/access_patterns.h"

#include "replay/cpu/branch_predictor.h"

namespace foretrace {
namespace {

struct ShareCount {
  uint64_t part = 0;
  uint64_t whole = 0;

  void add(bool is_part) {
    part += is_part ? 1 : 0;
    ++whole;
  }
};

std::vector<double> shares(const std::vector<ShareCount>& tallies, double unseen) {
  std::vector<double> found;
  found.reserve(tallies.size());
  for (const auto& [part, whole] : tallies) {
    found.push_back(whole == 0 ? unseen : static_cast<double>(part) / static_cast<double>(whole));
  }
  return found;
}

class Prefetcher {
 public:
  Prefetcher(size_t sites, unsigned line_bits)
      : streaming(sites), striding(sites), starting(sites), line_bits_(line_bits), sites_(sites) {}

  void start_excerpt() { ++excerpt_; }

  void access(uint32_t site, uint64_t address, uint64_t bytes, bool counts) {
    Site& own = sites_[site];
    const uint64_t before = std::exchange(own.stride.value, address);
    const bool strides = std::exchange(own.stride.step, address - before) == address - before;
    const uint64_t line = (address + bytes - 1) >> line_bits_;
    if (is_recent(line)) return;
    const unsigned run = 1 + std::max(run_up_to(line - 1), run_up_to(line + 1));
    const bool streams = run > 1 || has_paused(line - 1) || has_paused(line + 1);
    if (counts) streaming[site].add(streams);
    if (counts && !streams) striding[site].add(strides);
    // A stream that is under way when the excerpt begins has started long ago.
    const bool is_first = std::exchange(own.excerpt, excerpt_) != excerpt_;
    const unsigned length =
        is_first ? kStartLines : length_up_to(line, streams, (before + bytes - 1) >> line_bits_);
    if (counts && streams) starting[site].add(length < kStartLines);
    entry(line) = {line, ++new_lines_, run, length};
  }

  std::vector<ShareCount> streaming;
  std::vector<ShareCount> striding;
  std::vector<ShareCount> starting;

 private:
  static constexpr uint64_t kStreams = 64;
  // The lines that were fetched ahead of a stream wait in the second cache, where a stream that
  // pauses, as at the end of a row, finds them. They last for about a quarter of a small such
  // cache.
  static constexpr uint64_t kLongestPause = 1024;
  static constexpr unsigned kLeastRun = 4;
  // Zen 5's prefetcher takes about this many lines to get ahead of a new stream.
  static constexpr unsigned kStartLines = 128;
  static constexpr uint64_t kLongestGap = 8;

  struct Site {
    memory_trace::Stride stride;
    uint64_t excerpt = 0;  // the latest in which it reached a new line
  };
  struct Entry {
    uint64_t line = 0;
    uint64_t time = 0;
    unsigned run = 0;     // the adjacent lines that came soon after each other, up to this one
    unsigned length = 0;  // of its stream so far, with pauses and gaps, and at most kStartLines
  };
  // With one product alone, two streams at certain distances would collide at every line.
  Entry& entry(uint64_t line) {
    constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
    return recent_[(line * kGolden ^ line * kGolden >> 32) * kGolden >> 50];
  }
  bool is_recent(uint64_t line) {
    return entry(line).line == line && new_lines_ - entry(line).time < kStreams;
  }
  unsigned run_up_to(uint64_t line) { return is_recent(line) ? entry(line).run : 0; }
  bool has_paused(uint64_t line) {
    const Entry& own = entry(line);
    return own.line == line && own.run >= kLeastRun && new_lines_ - own.time < kLongestPause;
  }
  // `before` is the line of the site's previous access.
  unsigned length_up_to(uint64_t line, bool has_neighbour, uint64_t before) {
    const auto through = [&](uint64_t earlier) {
      const Entry& own = entry(earlier);
      const bool goes_on = own.line == earlier && new_lines_ - own.time < kLongestPause;
      return goes_on ? std::min(own.length + 1, kStartLines) : 0;
    };
    const bool is_near = line - before + kLongestGap <= 2 * kLongestGap && before != line;
    const unsigned own = is_near ? through(before) : 0;
    return own == kStartLines || !has_neighbour
               ? own
               : std::max({own, through(line - 1), through(line + 1)});
  }

  unsigned line_bits_;
  std::vector<Site> sites_;
  uint64_t excerpt_ = 0;
  std::vector<Entry> recent_ = std::vector<Entry>(1 << 14);
  uint64_t new_lines_ = 0;
};

}  // namespace

AccessPatterns find_access_patterns(MemoryReader& trace, std::span<const size_t> excerpts,
                                    unsigned line_bits,
                                    const std::function<void(std::span<const uint64_t>)>& also) {
  // This many words at the start of an excerpt are not counted. They let the prefetcher find its
  // streams again, and the branch predictor refill its history.
  constexpr size_t kWarmUpWords = 2048;
  const Program& program = trace.program();
  Prefetcher prefetcher(program.sites().size(), line_bits);
  BranchPredictor predictor(program.blocks().size());
  std::vector<ShareCount> mispredicted(program.blocks().size());
  for (const size_t nth : excerpts) {
    const std::span<const uint64_t> records = trace.excerpt(nth);
    also(records);
    prefetcher.start_excerpt();
    const uint64_t* end = records.data() + records.size();
    for (const uint64_t* record = records.data(); record != end;) {
      const bool counts = nth == 0 || static_cast<size_t>(record - records.data()) >= kWarmUpWords;
      const uint64_t head = *record;
      record = program.each_access(record, [&](uint32_t site, uint64_t address, uint64_t bytes) {
        prefetcher.access(site, address, bytes, counts);
      });
      const auto block = static_cast<uint32_t>(head >> 1);
      const std::span<const hooks::Step> steps = program.steps(program.blocks()[block]);
      const hooks::Kind last = steps.empty() ? hooks::Kind::kMove : steps.back().kind;
      if (record == end || (last != hooks::Kind::kBranch && last != hooks::Kind::kSwitch)) continue;
      const uint64_t outcome = last == hooks::Kind::kBranch ? head & 1 : *record >> 1;
      const bool missed = predictor.mispredicts(block, static_cast<uint32_t>(outcome));
      if (counts) mispredicted[block].add(missed);
    }
  }
  return {shares(prefetcher.streaming, 1), shares(prefetcher.striding, 0),
          shares(prefetcher.starting, 0), shares(mispredicted, 0)};
}

}  // namespace foretrace
