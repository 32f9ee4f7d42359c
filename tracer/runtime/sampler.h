// Samples where a thread computes, by a timer on its CPU time.
//
// The timer's signal is SIGURG, which does nothing if the program resets its handler or executes
// another program. Since Linux 5.10 on x86-64, a CPU timer fires only on the way back to the
// program, so it interrupts no system call. Other systems are not sampled.
#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <memory>

namespace foretrace::runtime {

class Sampler {
 public:
  // Starts sampling the calling thread. Returns null if that could disturb the program.
  static std::unique_ptr<Sampler> start();
  // Stops all threads' timers, because the program wants the signal. A signal handler may call
  // this.
  static void stop_all();

  Sampler() = default;
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  [[nodiscard]] bool has_samples() const { return used_.load(std::memory_order_relaxed) > 0; }

  // Calls `visit(address, ticks)` for the samples since the last call. The thread must be `inside`
  // the recorder, where it takes no samples.
  template <class Visit>
  void take(const Visit& visit) {
    const uint32_t used = used_.exchange(0, std::memory_order_acquire);
    for (uint32_t nth = 0; nth < used; ++nth) visit(addresses_[nth], stride_);
    stride_ = 1;
    ticks_ = 0;
  }

 private:
  static void on_tick(int number, siginfo_t* details, void* context);
  void add(uintptr_t address);

  // When a long interval fills the buffer, every second sample is dropped and the stride doubles.
  std::array<uintptr_t, 2048> addresses_{};
  std::atomic<uint32_t> used_ = 0;
  uint64_t stride_ = 1;
  uint64_t ticks_ = 0;
  std::atomic<int>* timer_ = nullptr;
  void* stack_ = nullptr;
};

}  // namespace foretrace::runtime
