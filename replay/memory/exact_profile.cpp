// Measures exact reuse distances in parallel, as in Niu et al.'s PARDA. Each worker takes one part
// of the trace, and finds every distance except at the part's first touch of a line. The reuse
// stack of all earlier parts then gives the distances of those first touches. Touching the part's
// lines in order of last use brings that stack up to date for the next part.
#include <algorithm>
#include <array>
#include <stop_token>

#include "replay/memory/lines.h"
#include "replay/memory/thread_profile.h"
#include "replay/support/workers.h"

namespace foretrace {
namespace {

constexpr size_t kFewestExcerptsPerPart = 32;
constexpr size_t kMostParts = 4;

struct Site {
  // The site's bytes are references * declared size + other_bytes, modulo 2^64. Most references
  // have the declared size and add nothing here.
  uint64_t other_bytes = 0;
  Histogram bins;
};

struct Part {
  unsigned line_bits;
  // In the trace's first part, a line's first touch is known to be its first in the whole run.
  bool is_first;
  std::vector<Site> sites;
  std::vector<std::pair<uint32_t, uint64_t>> first_touches;
  ReuseStack<> stack;
};

// Buffers references for the reuse stack, which is faster when it takes many in one call.
class Batch {
 public:
  static constexpr size_t kSize = ReuseStack<>::kBatch;

  explicit Batch(Part& part) : part_(part) {}

  void add(uint32_t site, uint64_t line) {
    if (size_ == kSize) flush();
    sites_[size_] = site;
    lines_[size_++] = line;
  }

  // Adds a record's accesses if each has its declared size and lies in one cache line, which is the
  // usual case. Otherwise adds nothing and returns false.
  bool add_plain(const Program::Block& block, const Program::Site* stated,
                 const uint64_t* addresses) {
    const uint32_t count = block.accesses;
    if (block.words != count || count > kSize) return false;
    if (size_ + count > kSize) flush();
    const unsigned line_bits = part_.line_bits;
    const uint32_t first = block.first_site;
    const size_t at = size_;
    stated += first;
    uint64_t crossed = 0;
#pragma GCC unroll 2
    for (size_t nth = 0; nth < count; ++nth) {
      const uint64_t address = addresses[nth];
      if (address == 0) return false;
      crossed |= address ^ (address + stated[nth].bytes - 1);
      sites_[at + nth] = first + nth;
      lines_[at + nth] = address >> line_bits;
    }
    if (crossed >> line_bits != 0) return false;
    size_ = at + count;
    return true;
  }

  [[gnu::noinline]] void flush() {
#ifdef __x86_64__
    // Every processor with AVX2 and BMI2 also has BMI and LZCNT, which count_avx2 needs.
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return count_avx2();
#endif
    count();
  }

 private:
  [[gnu::flatten]] void count() {
    const size_t size = std::exchange(size_, 0);
    std::array<uint64_t, kSize> distances;
    part_.stack.touch_all({lines_.data(), size}, distances.data());
    Site* const sites = part_.sites.data();
    for (size_t nth = 0; nth < size; ++nth) {
      if (distances[nth] != kFirstTouch || part_.is_first) [[likely]] {
        sites[sites_[nth]].bins.add(bin_of(distances[nth]));
      } else {
        part_.first_touches.emplace_back(sites_[nth], lines_[nth]);
      }
    }
  }

#ifdef __x86_64__
  // Compiles count() for AVX2, where the reuse stack's counters and shifts take fewer instructions.
  [[gnu::flatten, gnu::target("avx2,bmi,bmi2,lzcnt")]] void count_avx2() { count(); }
#endif

  Part& part_;
  size_t size_ = 0;
  std::array<uint32_t, kSize> sites_{};
  std::array<uint64_t, kSize> lines_{};
};

void add_excerpt(const Program& program, std::span<const uint64_t> records, Part& part) {
  const Program::Block* const blocks = program.blocks().data();
  const Program::Site* const stated = program.sites().data();
  Batch batch(part);
  while (!records.empty()) {
    const Program::Block& block = blocks[records[0] >> 1];
    const auto record =
        std::exchange(records, records.subspan(1 + block.words)).first(1 + block.words);
    if (batch.add_plain(block, stated, record.data() + 1)) [[likely]] {
      continue;
    }
    each_reference(program, record, part.line_bits,
                   [&](uint32_t site, uint64_t line, uint64_t bytes) {
                     part.sites[site].other_bytes += bytes - stated[site].bytes;
                     batch.add(site, line);
                   });
  }
  batch.flush();
}

Part measure(MemoryReader& trace, unsigned line_bits, size_t nth, size_t parts,
             const std::stop_token& stop) {
  Part part{line_bits, nth == 0, std::vector<Site>(trace.program().sites().size()), {}, {}};
  const size_t end = (nth + 1) * trace.excerpts() / parts;
  for (size_t excerpt = nth * trace.excerpts() / parts; excerpt < end && !stop.stop_requested();
       ++excerpt) {
    add_excerpt(trace.program(), trace.excerpt(excerpt), part);
  }
  return part;
}

// Merges the next part of the trace into `whole`, and resolves that part's first touches.
void append(Part& whole, const Part& part) {
  InterruptPoll poll;
  Batch batch(whole);
  for (const auto& [site, line] : part.first_touches) {
    poll();
    batch.add(site, line);
  }
  batch.flush();
  const std::vector<uint64_t> lines = part.stack.lines_in_order();
  std::array<uint64_t, Batch::kSize> unused{};
  for (size_t first = 0; first < lines.size(); first += unused.size()) {
    const size_t size = std::min(lines.size() - first, unused.size());
    whole.stack.touch_all({&lines[first], size}, unused.data());
    poll(size);
  }
  for (size_t index = 0; index < part.sites.size(); ++index) {
    Site& sum = whole.sites[index];
    const Site& site = part.sites[index];
    sum.other_bytes += site.other_bytes;
    for (const Count& bin : site.bins.sparse()) sum.bins.add(bin.key, bin.count);
  }
}

}  // namespace

void measure_sites(MemoryReader& trace, unsigned line_bits, ThreadProfile& profile,
                   Footprint& footprint) {
  const size_t parts = std::max<size_t>(
      std::min<size_t>({trace.excerpts() / kFewestExcerptsPerPart, usable_cores(), kMostParts}), 1);
  Workers<Part> later;
  for (size_t nth = 1; nth < parts; ++nth) {
    later.start([=, own = trace.reopened()](const std::stop_token& stop) {
      return measure(*own, line_bits, nth, parts, stop);
    });
  }
  Part whole = measure(trace, line_bits, 0, parts, {});
  for (size_t nth = 0; nth < later.size(); ++nth) append(whole, later.wait(nth));

  InterruptPoll poll;
  whole.stack.each_line([&](uint64_t line) {
    poll();
    footprint.add(line);
  });
  for (uint32_t index = 0; index < whole.sites.size(); ++index) {
    const Site& site = whole.sites[index];
    if (site.bins.size() == 0) continue;
    SiteProfile& found = profile.sites.emplace_back(index, 0, site.bins.sparse());
    found.bytes = found.references() * trace.program().sites()[index].bytes + site.other_bytes;
  }
}

}  // namespace foretrace
