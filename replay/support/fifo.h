// A first-in, first-out queue in a ring buffer, which allocates no memory until its first push.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

namespace foretrace {

template <class Item>
class Fifo {
 public:
  [[nodiscard]] bool empty() const { return pushed_ == popped_; }
  [[nodiscard]] const Item& front() const { return at(popped_); }
  // These two return the addresses to prefetch before a pop and before a push.
  [[nodiscard]] const Item* first_place() const { return capacity_ == 0 ? nullptr : &at(popped_); }
  [[nodiscard]] const Item* next_place() const { return capacity_ == 0 ? nullptr : &at(pushed_); }
  Item pop() { return at(popped_++); }

  void push(Item item) {
    if (pushed_ - popped_ == capacity_) [[unlikely]] {
      grow();
    }
    items_[pushed_++ & (capacity_ - 1)] = item;
  }

  // Pushes an item, and keeps a queue that is sorted by `key` so.
  void insert(Item item, auto key) {
    push(item);
    uint32_t place = pushed_ - 1;
    for (; place != popped_ && item.*key < at(place - 1).*key; --place)
      items_[place & (capacity_ - 1)] = at(place - 1);
    items_[place & (capacity_ - 1)] = item;
  }

 private:
  using Items = std::unique_ptr<Item[]>;  // NOLINT(*-avoid-c-arrays)

  [[nodiscard]] const Item& at(uint32_t count) const { return items_[count & (capacity_ - 1)]; }

  [[gnu::noinline]] void grow() {
    const uint32_t capacity = std::max(2 * capacity_, 4U);
    Items larger(new Item[capacity]);
    for (uint32_t nth = popped_; nth != pushed_; ++nth) larger[nth & (capacity - 1)] = at(nth);
    items_ = std::move(larger);
    capacity_ = capacity;
  }

  Items items_;
  // The counts of pushes and pops wrap around at 2^32.
  uint32_t pushed_ = 0;
  uint32_t popped_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace foretrace
