#include "tracer/runtime/process.h"

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "tracer/runtime/clock.h"

namespace foretrace::runtime {
namespace {

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value == '1';
}

[[gnu::destructor]] void finish_at_exit() {
  if (Process* process = Process::started()) process->finish();
}

}  // namespace

Process* Process::start() {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* folder = std::getenv("FORETRACE_PARTS");
    if (folder == nullptr) return;
    const int program_errno = errno;
    const bool was_inside = std::exchange(inside, true);
    try {
      // Never destroyed: other threads may call hooks while the process exits.
      instance_ = new Process(folder);
    } catch (const std::exception& error) {
      report_failure(error.what());
    }
    inside = was_inside;
    errno = program_errno;
  });
  return started();
}

Process::Process(const std::string& parent_folder)
    : part_(parent_folder),
      writes_events_(is_set("FORETRACE_EVENTS")),
      traces_memory_(is_set("FORETRACE_MEMORY")) {
  pthread_atfork(nullptr, nullptr, [] {
    if (Process* process = started()) process->part_.disown();
  });
  pthread_key_create(&thread_exit_, [](void* memory) {
    inside = true;
    static_cast<MemoryWriter*>(memory)->close();
  });
  Thread& first = add_thread();
  make_stream(first);
  if (first.events) {
    const uint32_t name = part_.define_string(program_invocation_name);
    first.events->write(OTF2_EvtWriter_ProgramBegin, now_ns(), name, 0U, nullptr);
  }
}

Thread& Process::add_thread() {
  const std::scoped_lock lock(mutex_);
  const auto number = static_cast<uint32_t>(threads_.size());
  Thread& thread = threads_.emplace_back();
  if (traces_memory_) {
    part_.attempt([&] {
      thread.memory = std::make_unique<MemoryWriter>(part_, modules_, number);
      pthread_setspecific(thread_exit_, thread.memory.get());
    });
  }
  current_thread = &thread;
  return thread;
}

void Process::make_stream(Thread& thread) {
  const std::scoped_lock lock(mutex_);
  const uint32_t stream = streams_++;
  thread.stream = stream;
  if (thread.memory) thread.memory->lead(stream);
  if (writes_events_ && !events_finished_) {
    part_.attempt([&] { thread.events = std::make_unique<EventWriter>(part_, stream); });
  }
}

void Process::finish_events() {
  if (!part_.active()) return;
  const std::scoped_lock lock(mutex_);
  if (std::exchange(events_finished_, true)) return;
  for (Thread& thread : threads_) {
    // A thread that is still inside MPI keeps its events, and the recording is then incomplete.
    if (thread.events_taken.exchange(true, std::memory_order_acquire) || !thread.events) continue;
    if (thread.stream == 0) {
      thread.events->write(OTF2_EvtWriter_ProgramEnd, now_ns(), OTF2_UNDEFINED_INT64);
    }
    thread.events->close();
  }
  part_.log(concat(R"("end_ns":)", now_ns()));
}

void Process::finish() {
  inside = true;
  finish_events();
  if (!part_.active()) return;
  const std::scoped_lock lock(mutex_);
  for (Thread& thread : threads_) {
    if (thread.memory) thread.memory->close();
  }
  part_.log(R"("exited":true)");
}

}  // namespace foretrace::runtime
