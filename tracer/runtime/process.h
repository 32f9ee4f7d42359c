// The recording of this process. It starts with MPI_Init or the first instrumented module, so the
// launchers and shells that also load this library leave nothing behind.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "tracer/runtime/core_meter.h"
#include "tracer/runtime/event_writer.h"
#include "tracer/runtime/memory_writer.h"
#include "tracer/runtime/modules.h"
#include "tracer/runtime/part.h"
#include "tracer/runtime/shelter.h"

namespace foretrace::runtime {

// What the MPI wrappers keep for a thread.
struct ThreadExtension {
  virtual ~ThreadExtension() = default;
};

struct Thread {
  std::unique_ptr<MemoryWriter> memory;
  EventWriter* events = nullptr;
  CoreMeter cores;
  // Set once the thread calls MPI. The thread that starts the recording is stream 0.
  std::optional<uint32_t> stream;
  // Held while the thread writes events, and for good by whoever closes them.
  std::atomic<bool> events_taken = false;
  bool is_ending = false;
  // What instrumented code said of the MPI call that it is about to make.
  const char* labelled_callee = nullptr;
  const char* label = nullptr;
  std::unique_ptr<ThreadExtension> extension;
};

[[gnu::tls_model("initial-exec")]] inline thread_local Thread* current_thread = nullptr;

class Process {
 public:
  // Null when this process is not being recorded.
  static Process* start();
  static Process* started() { return instance_.load(std::memory_order_acquire); }

  Part& part() { return part_; }
  Modules& modules() { return memory_.modules; }
  [[nodiscard]] bool traces_memory() const { return traces_memory_; }
  [[nodiscard]] bool uses_cpu_clock() const { return uses_cpu_clock_; }
  [[nodiscard]] bool is_switched_off() const {
    return memory_.is_off.load(std::memory_order_relaxed);
  }
  // Returns whether that is a change.
  bool switch_off(bool off);

  Thread& this_thread() { return current_thread != nullptr ? *current_thread : add_thread(); }
  void make_stream(Thread& thread);

  void next_interval();

  void finish_events();
  void finish();

 private:
  explicit Process(const std::string& parent_folder);
  Thread& add_thread();
  void end_thread(Thread& thread);
  void interrupt_writers();

  static inline std::atomic<Process*> instance_ = nullptr;

  Part part_;
  MemoryRun memory_;
  pid_t id_ = getpid();
  bool writes_events_;
  bool traces_memory_;
  bool uses_cpu_clock_;
  std::mutex mutex_;
  std::deque<Thread> threads_;
  uint32_t streams_ = 0;
  bool events_finished_ = false;
  bool memory_finished_ = false;
  pthread_key_t thread_exit_{};
};

}  // namespace foretrace::runtime
