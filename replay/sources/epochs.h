// Turns one thread's one-sided calls into operations. `window` is the window's own communicator.
//
// An access starts two requests, for its completion at the origin and at the target. Epochs
// between groups are control messages: from Post to Start, and from Complete to Wait.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "replay/sources/timeline.h"

namespace foretrace {

class Epochs {
 public:
  using Window = Communicators::View;

  // `thread` keeps the requests of a rank's threads apart.
  Epochs(Timeline& timeline, uint32_t thread)
      : timeline_(timeline), next_request_(uint64_t{1} << 63 | uint64_t{thread} << 40) {}

  // `batch` is what complete() can name it by.
  void access(const Window& window, uint64_t peer, Bytes sent, Bytes fetched, uint64_t batch);
  void complete(const Window& window, uint64_t batch, bool at_target);

  void collective(const Window& window, Collective kind);
  void with_group(const Window& window, CallClass::Detail step, std::span<const Rank> group);
  // No peer means all.
  void lock(const Window& window, std::optional<uint64_t> peer, bool exclusive);
  void unlock(const Window& window, std::optional<uint64_t> peer);

  // Accesses that no call of this thread has waited for.
  [[nodiscard]] uint64_t unfinished() const;

 private:
  struct Batch {
    Rank target = 0;
    std::vector<uint64_t> requests;  // at the origin; the next number is that at the target
    size_t complete_here = 0;
  };
  using Batches = std::map<std::pair<uint32_t, uint64_t>, Batch>;

  Batches::iterator finish(Batches::iterator batch);
  void finish_all(const Window& window, std::optional<Rank> target);

  Timeline& timeline_;
  uint64_t next_request_;
  Batches batches_;
};

}  // namespace foretrace
