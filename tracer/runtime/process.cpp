#include "tracer/runtime/process.h"

#include <cstdlib>
#include <utility>

#include "tracer/format/host.h"
#include "tracer/runtime/clock.h"
#include "tracer/runtime/emulator.h"

namespace foretrace::runtime {
namespace {

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value == '1';
}

// Closes a thread's event file. If the thread is still inside an MPI call, its file stays
// unfinished, and the recording is incomplete.
void close_events(Thread& thread) {
  if (thread.events_taken.exchange(true, std::memory_order_acquire)) return;
  if (thread.events == nullptr) return;
  if (thread.location == 0) {
    const uint64_t end_ns = now_ns();
    const CoreUse use = &thread == current_thread ? thread.cores.end_work(end_ns) : CoreUse{};
    thread.events
        ->at(end_ns, Attribute{attributes::kCoreWait, use.wait_ns},
             Attribute{attributes::kAsleep, use.asleep_ns},
             Attribute{attributes::kOtherThreads, use.other_threads_ns},
             Attribute{attributes::kSystem, use.system_ns},
             Attribute{attributes::kFaults, use.faults})
        .put<otf2::record::ProgramEnd>(otf2::record::kUnknownExitStatus);
  }
  thread.events->close();
}

void finish_started(int /*status*/, void* /*argument*/) {
  if (Process* process = Process::started()) process->finish();
}

// Registers the exit handler that finishes the recording. Exit handlers run in reverse order, and
// the handler that runs all destructors is registered after the libraries' constructors. So this
// handler runs last. With atexit, it would run together with this library's destructors.
[[gnu::constructor]] void finish_at_exit() {
  [[maybe_unused]] static const int added = on_exit(finish_started, nullptr);
}

// Returns the process's peak resident memory from VmHWM. getrusage would also count the launcher
// that the process was before its exec. Under Valgrind the peak is unknown, and 0.
uint64_t peak_resident_bytes() {
  uint64_t bytes = 0;
  if (is_emulated) return bytes;
  apart([&] {
    bytes = host::peak_resident_bytes();
    return 0;
  });
  return bytes;
}

}  // namespace

bool must_emulate() { return is_set("FORETRACE_EMULATE_ALL"); }

Process* Process::start() {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* folder = std::getenv("FORETRACE_PARTS");
    if (folder == nullptr) return;
    // An instrumented library gets here before the recorder's own constructors run.
    is_emulated = ask_emulator(kAskPresence);
    if (must_emulate() && !is_emulated) return;
    sheltered([&] {
      // An instrumented library's constructors run before the recorder's, so the exit handler may
      // not be registered yet.
      finish_at_exit();
      try {
        // The Process is never destroyed, because other threads may call hooks while the process
        // exits.
        instance_ = new Process(folder);
      } catch (const std::exception& error) {
        report_failure(error.what());
      }
    });
  });
  return started();
}

Process::Process(const std::string& parent_folder)
    : part_(parent_folder),
      writes_events_(is_set("FORETRACE_EVENTS")),
      traces_memory_(is_set("FORETRACE_MEMORY") && !is_emulated),
      uses_cpu_clock_(is_set("FORETRACE_CPU_CLOCK")) {
  memory_.is_sampled = is_set("FORETRACE_SAMPLED");
  pthread_atfork(nullptr, nullptr, [] {
    if (Process* process = started()) process->part_.disown();
  });
  pthread_key_create(&thread_exit_, [](void* ending) {
    Thread& thread = *static_cast<Thread*>(ending);
    // Other thread-local destructors may still call MPI. Setting the key again postpones this
    // destructor to the next round, after them.
    if (!std::exchange(thread.is_ending, true)) {
      pthread_setspecific(started()->thread_exit_, ending);
      return;
    }
    inside = true;
    if (started()->part_.active()) sheltered([&] { started()->end_thread(thread); });
  });
  if (is_emulated) ask_emulator(kAskStart, part_.folder().c_str());
  Thread& first = add_thread();
  add_location(first);
  if (first.events != nullptr) {
    const uint32_t name = part_.define_string(program_invocation_name);
    if (CoreMeter::sees_waits()) part_.log(R"("sees_core_waits":true)");
    part_.note(R"("counts_faults":true)");
    first.events->at(first.cores.start()).put<otf2::record::ProgramBegin>(name, 0);
  }
}

void Process::note_emulation(const std::string& binary) {
  sheltered([&] { part_.log(R"("emulated":)" + json_string(binary)); });
}

Thread& Process::add_thread() {
  sheltered([&] {
    // A signal handler may already have registered this thread.
    if (current_thread != nullptr) return;
    const std::scoped_lock lock(mutex_);
    const auto number = static_cast<uint32_t>(threads_.size());
    Thread& thread = threads_.emplace_back();
    if (traces_memory_ && !memory_finished_) {
      part_.attempt(
          [&] { thread.memory = std::make_unique<MemoryWriter>(part_, memory_, number); });
    }
    pthread_setspecific(thread_exit_, &thread);
    current_thread = &thread;
  });
  return *current_thread;
}

void Process::end_thread(Thread& thread) {
  if (thread.memory) {
    thread.memory->close();
    const std::scoped_lock lock(mutex_);
    thread.memory.reset();
  }
  close_events(thread);
  thread.extension.reset();
}

void Process::add_location(Thread& thread) {
  const std::scoped_lock lock(mutex_);
  const uint32_t location = locations_++;
  thread.location = location;
  if (thread.memory) thread.memory->note_location(location);
  if (is_emulated) ask_emulator(kAskLocation, location);
  if (writes_events_ && !events_finished_) {
    part_.attempt([&] { thread.events = new EventWriter(part_, location); });
  }
}

void Process::interrupt_writers() {
  if (!traces_memory_ || !part_.active()) return;
  // Signals are blocked while the lock is held, because a handler that calls exit() needs the lock
  // too.
  sheltered([&] {
    const std::scoped_lock lock(mutex_);
    for (Thread& thread : threads_) {
      if (thread.memory) thread.memory->interrupt();
    }
  });
}

bool Process::switch_off(bool off) {
  const bool changes = memory_.is_off.exchange(off) != off;
  interrupt_writers();
  if (is_emulated) ask_emulator(kAskSwitch, off ? 1 : 0);
  return changes;
}

void Process::next_interval() {
  ++memory_.interval;
  interrupt_writers();
}

void Process::finish_events() {
  if (!part_.active()) return;
  const std::scoped_lock lock(mutex_);
  if (std::exchange(events_finished_, true)) return;
  for (Thread& thread : threads_) close_events(thread);
  EventWriter::save_all();
  part_.log(concat(R"("end_ns":)", now_ns(), R"(,"peak_bytes":)", peak_resident_bytes(),
                   R"(,"threads_waited_ns":)", CoreMeter::doubtful_ns()));
}

void Process::finish() {
  // _Fork and clone run no fork handlers, so a child is also recognised by its process id.
  if (getpid() != id_) part_.disown();
  inside = true;
  sheltered([&] {
    finish_events();
    if (!part_.active()) return;
    const std::scoped_lock lock(mutex_);
    memory_finished_ = true;
    for (Thread& thread : threads_) {
      if (thread.memory) thread.memory->close();
    }
    part_.log(R"("exited":true)");
  });
}

}  // namespace foretrace::runtime
