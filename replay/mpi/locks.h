// The locks of one-sided windows. Each target grants them in the order that requests reach it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <queue>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "replay/core/units.h"

namespace foretrace {

struct LockRequest {
  Time arrives;
  Rank origin;
  Rank target;
  uint32_t window;
  bool exclusive;
  uint32_t promise;

  bool operator>(const LockRequest& other) const {
    return std::tie(arrives, origin, promise) >
           std::tie(other.arrives, other.origin, other.promise);
  }
};

// A holder runs ahead of the other ranks, so it may release before an earlier request is heard.
// `grant(request, time)` is called for each lock that is given.
class Locks {
 public:
  void request(const LockRequest& request) { travelling_.push(request); }
  [[nodiscard]] Time next_arrival() const {
    return travelling_.empty() ? kNever : travelling_.top().arrives;
  }

  // No request that is still to be made may arrive earlier.
  void hear_next(const auto& grant) {
    const LockRequest request = travelling_.top();
    travelling_.pop();
    Lock& lock = locks_[key(request.window, request.target)];
    lock.waiting.push_back(request);
    serve(lock, grant);
  }

  // Does nothing for a lock that was taken before the part of the run that is replayed.
  void release(uint32_t window, Rank origin, Rank target, Time time, const auto& grant) {
    Lock& lock = locks_[key(window, target)];
    if (lock.holders.erase(origin) == 0) return;
    lock.free_for_one = std::max(lock.free_for_one, time);
    if (lock.exclusive) lock.free_for_many = time;
    serve(lock, grant);
  }

 private:
  struct Lock {
    std::unordered_set<Rank> holders;
    bool exclusive = false;
    Time free_for_one{};
    Time free_for_many{};
    std::deque<LockRequest> waiting;
  };

  static uint64_t key(uint32_t window, Rank target) { return uint64_t{window} << 32 | target; }

  static void serve(Lock& lock, const auto& grant) {
    for (; !lock.waiting.empty(); lock.waiting.pop_front()) {
      const LockRequest& next = lock.waiting.front();
      if (!lock.holders.empty() && (lock.exclusive || next.exclusive)) return;
      lock.holders.insert(next.origin);
      lock.exclusive = next.exclusive;
      grant(next, std::max(next.arrives, next.exclusive ? lock.free_for_one : lock.free_for_many));
    }
  }

  std::priority_queue<LockRequest, std::vector<LockRequest>, std::greater<>> travelling_;
  std::unordered_map<uint64_t, Lock> locks_;
};

}  // namespace foretrace
