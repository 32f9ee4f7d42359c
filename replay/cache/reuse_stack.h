// Exact reuse distances: the distinct lines touched since the last touch of the same line.
//
// Each reference takes the next time, and a shadow table holds each line's last. When a line is
// touched again, its old time becomes a hole. The distance is then the times since, less the holes
// among them, which a bitmap under a tree of counters gives in one step for each level.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

namespace foretrace {

inline constexpr uint64_t kFirstTouch = std::numeric_limits<uint64_t>::max();

class ReuseStack {
 public:
  ReuseStack() { reset_holes(kSmallestCapacity); }

  uint64_t touch(uint64_t line) {
    uint32_t& last = last_time(line);
    if (last == now_) return 0;
    if (now_ + 1 == capacity_) compact();
    uint64_t distance = kFirstTouch;
    if (last == 0) {
      ++lines_;
    } else {
      distance = now_ - last - holes_after(last);
      add_hole(last);
    }
    last = ++now_;
    return distance;
  }

  // Calls `visit(page, mask)` with the touched lines of each page of 64 lines.
  template <class Visit>
  void each_page(const Visit& visit) const {
    for (const auto& [number, page] : pages_) {
      uint64_t mask = 0;
      for (const uint32_t time : page) mask = mask << 1 | (time != 0 ? 1 : 0);
      visit(number, mask);
    }
  }

 private:
  static constexpr uint32_t kSmallestCapacity = 1 << 14;
  static constexpr unsigned kPageBits = 6;
  static constexpr size_t kRecentPages = 1 << 14;
  static constexpr unsigned kFanBits = 4;
  static constexpr uint32_t kFan = 1 << kFanBits;

  using Page = std::array<uint32_t, 1 << kPageBits>;
  // For each child, the holes in the children after it.
  using Counters = uint32_t __attribute__((vector_size(kFan * sizeof(uint32_t))));
  struct TreeNode {
    Counters later;
  };
  struct RecentPage {
    uint64_t number = kFirstTouch;
    Page* page = nullptr;
  };

  uint32_t& last_time(uint64_t line) {
    const uint64_t number = line >> kPageBits;
    RecentPage& recent = recent_[(number ^ number >> 14) % kRecentPages];
    if (recent.number != number) recent = {number, &pages_[number]};
    return (*recent.page)[line % (1 << kPageBits)];
  }

  [[nodiscard]] uint32_t holes_after(uint32_t time) const {
    auto holes = static_cast<uint32_t>(std::popcount(holes_[time / 64] >> time % 64));
    uint32_t child = time / 64;
    for (const std::vector<TreeNode>& level : levels_) {
      holes += level[child / kFan].later[child % kFan];
      child /= kFan;
    }
    return holes;
  }

  void add_hole(uint32_t time) {
    holes_[time / 64] |= uint64_t{1} << time % 64;
    uint32_t child = time / 64;
    for (std::vector<TreeNode>& level : levels_) {
      level[child / kFan].later += kOneBefore[child % kFan].later;
      child /= kFan;
    }
  }

  void reset_holes(uint32_t capacity);
  // Renumbers the lines without holes, once the times are used up.
  void compact();

  static const std::array<TreeNode, kFan> kOneBefore;

  // Time 0 means never, and time 1 belongs to no line, so a new line is never the latest.
  uint32_t now_ = 1;
  uint32_t capacity_ = 0;
  uint64_t lines_ = 0;
  std::vector<uint64_t> holes_;
  std::vector<std::vector<TreeNode>> levels_;
  std::unordered_map<uint64_t, Page> pages_;
  std::vector<RecentPage> recent_ = std::vector<RecentPage>(kRecentPages);
};

}  // namespace foretrace
