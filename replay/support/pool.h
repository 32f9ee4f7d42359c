// A pool of objects that are addressed by index. The indices of returned objects are reused.
#pragma once

#include <cstdint>
#include <limits>

#include "replay/support/huge_pages.h"
#include "replay/support/small_vector.h"

namespace foretrace {

inline constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

// Pool::take() invalidates references to the objects. A reused object keeps its old state,
// including the storage of its vectors.
template <class Item>
class Pool {
 public:
  [[gnu::always_inline]] uint32_t take() {
    if (free_.empty()) return add();
    const uint32_t index = free_.back();
    free_.pop_back();
    return index;
  }
  // Growing copies all objects. Room that is not used takes no memory.
  void reserve(size_t count) { items_.reserve(count); }
  void give_back(uint32_t index) { free_.push_back(index); }

  // Returns how many objects are in use.
  [[nodiscard]] size_t size() const { return items_.size() - free_.size(); }
  Item& operator[](uint32_t index) { return items_[index]; }
  const Item& operator[](uint32_t index) const { return items_[index]; }

 private:
  [[gnu::noinline]] uint32_t add() {
    items_.emplace_back();
    return static_cast<uint32_t>(items_.size() - 1);
  }

  LargeVector<Item> items_;
  SmallVector<uint32_t, 1> free_;
};

}  // namespace foretrace
