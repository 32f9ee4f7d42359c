// Threads that work for the one that Python runs on, which alone can notice Ctrl-C.
#pragma once

#include <chrono>
#include <future>
#include <stop_token>
#include <utility>
#include <vector>

#include "replay/support/interrupt.h"

namespace foretrace {

// Its end, by an error or by Ctrl-C too, asks the threads to stop and waits for them.
template <class Result>
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop_.request_stop(); }

  // `work` takes a std::stop_token.
  template <class Work>
  void start(Work work) {
    running_.push_back(
        std::async(std::launch::async, [work = std::move(work), stop = stop_.get_token()] {
          is_worker = true;
          return work(stop);
        }));
  }

  [[nodiscard]] size_t size() const { return running_.size(); }

  // Throws what the work threw.
  Result wait(size_t nth) {
    constexpr std::chrono::milliseconds kBetweenChecks(50);
    while (running_[nth].wait_for(kBetweenChecks) != std::future_status::ready) check_interrupt();
    return running_[nth].get();
  }

 private:
  std::stop_source stop_;
  std::vector<std::future<Result>> running_;
};

}  // namespace foretrace
