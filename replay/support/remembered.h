// Remembers the value of each key, which is an array of numbers, so that it is worked out only
// once.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "replay/support/id_table.h"

namespace foretrace {

template <class Key, class Value>
class Remembered {
 public:
  // Returns the key's value, and calls `find()` for it the first time. The reference is valid until
  // the next call.
  [[gnu::always_inline]] Value& operator()(const Key& key, const auto& find) {
    uint64_t mixed = 0;
    for (const uint32_t number : key) mixed = (mixed + number) * 0x9E3779B97F4A7C15;
    const auto hash = static_cast<uint32_t>(mixed >> 32);
    IdTable::Entry& place = places_.find(hash, [&](uint32_t id) {
      uint32_t differences = 0;
      for (size_t nth = 0; nth < key.size(); ++nth) differences |= all_[id].first[nth] ^ key[nth];
      return differences == 0;
    });
    return place.id != kNone ? all_[place.id].second : add(place, hash, key, find);
  }

  [[nodiscard]] const std::vector<std::pair<Key, Value>>& all() const { return all_; }

 private:
  [[gnu::noinline]] Value& add(IdTable::Entry& place, uint32_t hash, const Key& key,
                               const auto& find) {
    all_.emplace_back(key, find());
    places_.put(place, {hash, static_cast<uint32_t>(all_.size() - 1)});
    return all_.back().second;
  }

  IdTable places_;
  std::vector<std::pair<Key, Value>> all_;
};

}  // namespace foretrace
