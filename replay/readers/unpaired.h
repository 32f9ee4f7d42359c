// Adds up the ranks' sends and receives on each channel, and keeps the channels that do not
// balance.
#pragma once

#include <map>

#include "replay/readers/resolve.h"
#include "replay/support/id_table.h"

namespace foretrace {

class Unpaired {
 public:
  void add(const Surplus& rank) {
    for (const auto& [channel, count] : rank) {
      const uint32_t hash = ChannelHash()(channel);
      IdTable::Entry& entry = places_.find(
          hash, [&, &wanted = channel](uint32_t id) { return open_[id].first == wanted; });
      if (entry.id == kNone) {
        if (count == 0) continue;
        const uint32_t id = open_.take();
        open_[id] = {channel, count};
        places_.put(entry, {hash, id});
      } else if (open_[entry.id].second + count != 0) {
        open_[entry.id].second += count;
      } else {
        open_.give_back(entry.id);
        places_.erase(entry);
      }
    }
  }

  // Returns by how many the sends outnumber the receives.
  [[nodiscard]] std::map<Channel, int64_t> all() const {
    std::map<Channel, int64_t> sorted;
    places_.each([&](uint32_t id) { sorted.insert(open_[id]); });
    return sorted;
  }

 private:
  IdTable places_;
  Pool<std::pair<Channel, int64_t>> open_;
};

}  // namespace foretrace
