// The recorder's state for this process. Recording starts with MPI_Init, the first instrumented
// module or emulation.cpp, so the launchers and shells that also load this library write no files.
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
#include "tracer/runtime/emulator.h"
#include "tracer/runtime/event_writer.h"
#include "tracer/runtime/memory_writer.h"
#include "tracer/runtime/modules.h"
#include "tracer/runtime/part.h"
#include "tracer/runtime/shelter.h"

namespace foretrace::runtime {

// The base class of the per-thread state that the MPI wrappers keep.
struct ThreadExtension {
  virtual ~ThreadExtension() = default;
};

struct Thread {
  std::unique_ptr<MemoryWriter> memory;
  EventWriter* events = nullptr;
  CoreMeter cores;
  // The thread's location number within its rank, which is set when the thread first calls MPI. The
  // thread that starts the recording has number 0.
  std::optional<uint32_t> location;
  // A lock on `events`. The thread holds it while it writes events, and the thread that closes the
  // event file never releases it.
  std::atomic<bool> events_taken = false;
  bool is_ending = false;
  // The function name and the call-site label that instrumented code announced for its next MPI
  // call.
  const char* labelled_callee = nullptr;
  const char* label = nullptr;
  std::unique_ptr<ThreadExtension> extension;
};

[[gnu::tls_model("initial-exec")]] inline thread_local Thread* current_thread = nullptr;

// Returns whether even instrumented programs are to be traced under Valgrind.
bool must_emulate();

class Process {
 public:
  // Starts recording on the first call. Returns null if this process is not being recorded.
  static Process* start();
  static Process* started() { return instance_.load(std::memory_order_acquire); }

  Part& part() { return part_; }
  Modules& modules() { return memory_.modules; }
  [[nodiscard]] bool traces_memory() const { return traces_memory_; }
  [[nodiscard]] bool is_timed() const { return writes_events_ && !traces_memory_ && !is_emulated; }
  [[nodiscard]] bool uses_cpu_clock() const { return uses_cpu_clock_; }
  [[nodiscard]] bool is_switched_off() const {
    return memory_.is_off.load(std::memory_order_relaxed);
  }
  // Switches recording off or on, as MPI_Pcontrol asks. Returns whether the state changed.
  bool switch_off(bool off);

  Thread& this_thread() { return current_thread != nullptr ? *current_thread : add_thread(); }
  // Gives a thread that calls MPI its location number and its event file.
  void add_location(Thread& thread);

  void next_interval();
  void note_emulation(const std::string& binary);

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
  uint32_t locations_ = 0;
  bool events_finished_ = false;
  bool memory_finished_ = false;
  pthread_key_t thread_exit_{};
};

}  // namespace foretrace::runtime
