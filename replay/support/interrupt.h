// Lets Ctrl-C stop a long native loop.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <stop_token>
#include <utility>

namespace foretrace {

// Throws if the user has pressed Ctrl-C. The Python extension module installs the real check.
inline void (*interrupt_check)() = [] {};
// True in native worker threads, which must not call Python.
inline thread_local bool is_worker = false;

// Tells a worker that its result is no longer wanted.
inline thread_local std::stop_token worker_stop;
struct Stopped : std::exception {};

// Has check_interrupt() call a function on this thread, for as long as the object lasts.
class AtEachCheck {
 public:
  explicit AtEachCheck(std::function<void()> call)
      : call_(std::move(call)), outer_(std::exchange(current_, this)) {}
  AtEachCheck(const AtEachCheck&) = delete;
  AtEachCheck& operator=(const AtEachCheck&) = delete;
  ~AtEachCheck() { current_ = outer_; }

  static void call() {
    if (current_ != nullptr) current_->call_();
  }

 private:
  static inline thread_local const AtEachCheck* current_ = nullptr;
  std::function<void()> call_;
  const AtEachCheck* outer_;
};

[[gnu::noinline]] inline void check_interrupt() {
  AtEachCheck::call();
  if (!is_worker) return interrupt_check();
  if (worker_stop.stop_requested()) throw Stopped();
}

// Calls check_interrupt() once per 65,536 units of work, which is cheap enough for inner loops.
class InterruptPoll {
 public:
  void operator()(uint64_t work = 1) {
    done_ += work;
    if (done_ < kWorkBetweenChecks) return;
    done_ = 0;
    check_interrupt();
  }

 private:
  static constexpr uint64_t kWorkBetweenChecks = 1 << 16;
  uint64_t done_ = 0;
};

}  // namespace foretrace
