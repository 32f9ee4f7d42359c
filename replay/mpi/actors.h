// All that runs in a replay, by id: the streams, and after them the non-blocking collectives.
#pragma once

#include <cstdint>
#include <vector>

#include "replay/mpi/actor.h"
#include "replay/support/pool.h"

namespace foretrace {

class Actors {
 public:
  [[nodiscard]] bool is_stream(uint32_t id) const { return id < streams.size(); }
  Actor& operator[](uint32_t id) {
    return is_stream(id) ? streams[id] : collectives_[id - streams.size()];
  }

  // Invalidates references to collectives.
  uint32_t add_collective() { return streams.size() + collectives_.take(); }
  void remove_collective(uint32_t id) { collectives_.give_back(id - streams.size()); }

  LargeVector<Actor> streams;
  std::vector<uint32_t> ready;

 private:
  Pool<Actor> collectives_;
};

}  // namespace foretrace
