// How much of its time a thread was ready to run, but had no CPU.
#pragma once

#include <algorithm>
#include <chrono>
#include <fstream>

namespace foretrace::host {

// Counts from its making, and for the thread that made it. The share is 0 where Linux does not say.
class Crowding {
 public:
  [[nodiscard]] double share() const {
    const std::chrono::duration<double, std::nano> passed = Clock::now() - start_;
    // One time slice of another process says nothing of a short run.
    constexpr double kSliceNs = 4e6;
    return std::max(waited_ns() - waited_before_ns_ - kSliceNs, 0.0) /
           std::max(passed.count(), 1.0);
  }

 private:
  using Clock = std::chrono::steady_clock;

  static double waited_ns() {
    double ran = 0;
    double waited = 0;
    std::ifstream("/proc/thread-self/schedstat") >> ran >> waited;
    return waited;
  }

  Clock::time_point start_ = Clock::now();
  double waited_before_ns_ = waited_ns();
};

}  // namespace foretrace::host
