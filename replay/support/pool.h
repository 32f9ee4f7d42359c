// Objects addressed by index, whose places are used again.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "replay/support/huge_pages.h"

namespace foretrace {

inline constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

// take() invalidates references. A reused object keeps its old state, and so its vectors' storage.
template <class Item>
class Pool {
 public:
  uint32_t take() {
    if (free_.empty()) {
      items_.emplace_back();
      return static_cast<uint32_t>(items_.size() - 1);
    }
    const uint32_t index = free_.back();
    free_.pop_back();
    return index;
  }
  void give_back(uint32_t index) { free_.push_back(index); }

  Item& operator[](uint32_t index) { return items_[index]; }
  const Item& operator[](uint32_t index) const { return items_[index]; }

 private:
  LargeVector<Item> items_;
  std::vector<uint32_t> free_;
};

}  // namespace foretrace
