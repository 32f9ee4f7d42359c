// Lets threads that work on numbered items side by side finish them in the order of their numbers.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>

#include "replay/support/interrupt.h"

namespace foretrace {

class InOrder {
 public:
  // Waits until all items before `number` are finished, or until `is_enough` holds. That function
  // may read what announce() has changed. Throws Stopped after stop().
  void wait_for(size_t number, const auto& is_enough) {
    constexpr std::chrono::milliseconds kBetweenChecks(50);
    const auto may_go_on = [&] { return is_stopped_ || finished_ == number || is_enough(); };
    for (;; check_interrupt()) {
      std::unique_lock lock(mutex_);
      if (!changed_.wait_for(lock, kBetweenChecks, may_go_on)) continue;
      if (is_stopped_) throw Stopped();
      return;
    }
  }
  void wait_for(size_t number) {
    wait_for(number, [] { return false; });
  }

  void announce(const auto& change) {
    {
      const std::scoped_lock lock(mutex_);
      change();
    }
    changed_.notify_all();
  }
  void finish() {
    announce([&] { ++finished_; });
  }
  void stop() {
    announce([&] { is_stopped_ = true; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t finished_ = 0;
  bool is_stopped_ = false;
};

}  // namespace foretrace
