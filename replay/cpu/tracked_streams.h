// The streams that a prefetcher follows. It has a fixed number of entries, and a new stream takes
// the one that was used least recently. So a loop with more streams loses them all.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace foretrace {

class TrackedStreams {
 public:
  // With no entries, every stream is followed.
  explicit TrackedStreams(size_t entries) : lines_(entries) {}

  // Returns whether the line continues a stream that has an entry.
  bool follow(uint64_t line) {
    if (lines_.empty()) return true;
    // Only some lines of a stream may miss, so the last one seen can lie up to a page away.
    constexpr uint64_t kReach = 64;
    const auto found = std::ranges::find_if(
        lines_, [line](uint64_t last) { return line - last + kReach <= 2 * kReach; });
    const bool is_known = found != lines_.end();
    std::shift_right(lines_.begin(), is_known ? found + 1 : found, 1);
    lines_.front() = line;
    return is_known;
  }

 private:
  std::vector<uint64_t> lines_;  // each stream's latest, the most recent first
};

}  // namespace foretrace
