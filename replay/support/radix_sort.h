// Sorts items by a small integer key in linear time. Items with equal keys keep their order.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace foretrace {

// Sorts `items` by `key`. No key may have more significant bits than `largest`. `spare` is scratch
// space.
template <class Item, class Key>
void radix_sort(std::span<Item> items, const Key& key, uint32_t largest, std::vector<Item>& spare) {
  constexpr size_t kFewest = 32;
  constexpr unsigned kDigitBits = 9;
  if (std::ranges::is_sorted(items, {}, key)) return;
  if (items.size() < kFewest) {
    for (size_t nth = 1; nth < items.size(); ++nth) {
      const Item item = items[nth];
      size_t place = nth;
      for (; place > 0 && key(item) < key(items[place - 1]); --place)
        items[place] = items[place - 1];
      items[place] = item;
    }
    return;
  }
  if (spare.size() < items.size()) spare.resize(items.size());
  std::span<Item> from = items;
  std::span<Item> to(spare.data(), items.size());
  for (unsigned shift = 0; uint64_t{largest} >> shift != 0; shift += kDigitBits) {
    const auto digit = [&](const Item& item) { return (key(item) >> shift) % (1U << kDigitBits); };
    std::array<uint32_t, 1 << kDigitBits> places{};
    for (const Item& item : from) ++places[digit(item)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const Item& item : from) to[places[digit(item)]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::ranges::copy(from, items.begin());
}

}  // namespace foretrace
