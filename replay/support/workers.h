// Runs worker threads for the Python thread, which is the only thread that can notice Ctrl-C.
#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <stop_token>
#include <utility>
#include <vector>

#include "replay/support/interrupt.h"

namespace foretrace {

// The destructor asks the worker threads to stop and waits for them, also after an error or Ctrl-C.
template <class Result>
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop_.request_stop(); }

  // Starts a thread that calls `work` with a std::stop_token.
  template <class Work>
  void start(Work work) {
    running_.push_back(
        std::async(std::launch::async, [work = std::move(work), stop = stop_.get_token()] {
          is_worker = true;
          worker_stop = stop;
          return work(stop);
        }));
  }

  [[nodiscard]] size_t size() const { return running_.size(); }

  // Waits for the nth thread, and returns its result or rethrows its exception.
  Result wait(size_t nth) {
    constexpr std::chrono::milliseconds kBetweenChecks(50);
    while (running_[nth].wait_for(kBetweenChecks) != std::future_status::ready) check_interrupt();
    return running_[nth].get();
  }

 private:
  std::stop_source stop_;
  std::vector<std::future<Result>> running_;
};

// Returns the number of cores that this process may use.
inline unsigned usable_cores() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

// Calls work(n) for each n below `count`, on all usable cores.
template <class Work>
void in_parallel(size_t count, const Work& work) {
  const size_t cores = usable_cores();
  std::atomic<size_t> next = 0;
  const auto take_turns = [&](const std::stop_token& stop) {
    for (size_t nth = next++; nth < count && !stop.stop_requested(); nth = next++) work(nth);
  };
  Workers<void> workers;
  while (workers.size() + 1 < std::min(cores, count)) workers.start(take_turns);
  take_turns({});
  for (size_t nth = 0; nth < workers.size(); ++nth) workers.wait(nth);
}

}  // namespace foretrace
