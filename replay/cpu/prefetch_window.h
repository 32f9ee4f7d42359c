// Says when the prefetcher asked the memory for a line of a stream.
//
// The prefetcher runs a fixed number of lines ahead of the program, counted over all streams
// together. So with n streams, each is 1/n as far ahead, and may come to wait for the memory's
// latency. Streams that hit in a cache take their part too. On Zen 5, each of their lines counts
// one and a half times, for up to three of them for each line that is loaded from the memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

namespace foretrace {

class PrefetchWindow {
 public:
  // With no lines, the prefetcher is always far enough ahead.
  explicit PrefetchWindow(size_t lines) : reached_(lines, kLongAgo) {}

  // The program reaches a line of a stream. Returns when that line was asked for.
  double pass(double now) {
    if (reached_.empty()) return kLongAgo;
    if (++oldest_ == reached_.size()) oldest_ = 0;
    return std::exchange(reached_[oldest_], now);
  }

  double load(double now) {
    cached_turns_ = std::min(cached_turns_ + kCachedForEachLoad, reached_.size());
    return pass(now);
  }

  void pass_cached(double now) {
    if (cached_turns_ == 0) return;
    --cached_turns_;
    pass(now);
    is_odd_ = !is_odd_;
    if (is_odd_) pass(now);
  }

 private:
  static constexpr double kLongAgo = -std::numeric_limits<double>::infinity();
  static constexpr size_t kCachedForEachLoad = 3;

  std::vector<double> reached_;
  bool is_odd_ = false;
  size_t oldest_ = 0;
  size_t cached_turns_ = 0;
};

}  // namespace foretrace
