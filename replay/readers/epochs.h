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

#include "replay/readers/timeline.h"

namespace foretrace {

class Epochs {
 public:
  using Window = Communicators::View;

  // `thread` keeps the requests of a rank's threads apart.
  Epochs(Timeline& timeline, uint32_t thread)
      : timeline_(timeline), next_request_(uint64_t{1} << 63 | uint64_t{thread} << 40) {}

  // From now on, this thread's calls may complete the accesses of another.
  void share() { is_shared_ = true; }
  // Gives each access that its own thread never completes to the first call of another that does.
  static Insertions hand_over(std::span<const Epochs* const> threads, Omissions& omissions);

  // `batch` is what complete() can name it by.
  void access(const Window& window, uint64_t peer, Bytes sent, Bytes fetched, uint64_t batch);
  void complete(const Window& window, uint64_t batch, bool at_target);
  // Completes at the origin what has joined a batch since that was last done.
  void complete_again();

  void collective(const Window& window, Collective kind);
  void with_group(const Window& window, CallClass::Detail step, std::span<const Rank> group);
  // No peer means all.
  void lock(const Window& window, std::optional<uint64_t> peer, bool exclusive);
  void unlock(const Window& window, std::optional<uint64_t> peer);

 private:
  struct Access {
    uint64_t request;  // at the origin; the next number is that at the target
    Time at;
  };
  struct Batch {
    Rank target = 0;
    std::vector<Access> accesses;
    size_t complete_here = 0;
  };
  using Batches = std::map<std::pair<uint32_t, uint64_t>, Batch>;

  // A call that completes one batch, those to one target, or all of a window.
  struct Closing {
    uint32_t window;
    std::optional<uint64_t> batch;
    std::optional<Rank> target;
    bool at_target;
    Time at{};
    uint64_t pause = 0;  // its `request`
  };

  void note(Closing closing);
  void complete_here(Batch& batch);
  Batches::iterator finish(Batches::iterator batch);
  void finish_all(const Window& window, std::optional<Rank> target);

  Timeline& timeline_;
  uint64_t next_request_;
  Batches batches_;
  bool is_shared_ = false;
  std::vector<Closing> closings_;
};

}  // namespace foretrace
