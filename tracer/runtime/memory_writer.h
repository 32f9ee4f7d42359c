// The buffer that one thread's traced code fills, and the moments at which it is emptied.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "tracer/format/hooks.h"
#include "tracer/runtime/modules.h"
#include "tracer/runtime/part.h"

namespace foretrace::runtime {

class TraceBuilder;

// What all threads of a process have in common.
struct MemoryRun {
  Modules modules;
  bool is_sampled = false;
  std::atomic<bool> is_off = false;
  // The compute interval that stream 0 is in. Threads that call no MPI work in the same one.
  std::atomic<uint64_t> interval = 0;
};

// Only interrupt() and close() may be called from another thread.
class MemoryWriter : public hooks::Buffer {
 public:
  MemoryWriter(Part& part, MemoryRun& run, uint32_t thread);
  ~MemoryWriter();

  void drain();
  void lead(uint32_t stream);
  // An MPI call begins, and ends. Page faults in between are not the program's.
  void cut(const std::string& site);
  void resume();
  // Makes the thread drain before its next record, and so notice a new interval or a switch.
  void interrupt() { __atomic_store_n(&limit, words_.get(), __ATOMIC_SEQ_CST); }
  void close();

 private:
  // Takes the buffer's records, and then runs `step` on the builder.
  template <class Step>
  void empty_then(const Step& step);
  void note_fork();
  void note_times(TraceBuilder& builder, uint64_t end_ns);

  Part& part_;
  MemoryRun& run_;
  std::unique_ptr<uint64_t[]> words_;
  bool leads_ = false;
  bool was_off_;
  std::optional<uint64_t> following_;
  uint64_t faults_seen_ = 0;
  // The interval so far, outside the recorder and inside, up to when the program last went on.
  uint64_t program_ns_ = 0;
  uint64_t recorder_ns_ = 0;
  uint64_t resumed_ns_ = 0;
  pthread_t owner_ = pthread_self();
  pid_t process_ = getpid();

  std::mutex mutex_;
  std::unique_ptr<TraceBuilder> builder_;
};

}  // namespace foretrace::runtime
