// Implements the hooks that instrumented code calls (tracer/format/hooks.h).
#include "tracer/format/hooks.h"

#include <array>
#include <cstdint>
#include <mutex>

#include "tracer/runtime/process.h"

namespace foretrace::runtime {
namespace {

// Returns the calling thread's state, or null if the recorder or MPI made the call, or if recording
// has stopped.
Thread* program_thread() {
  if (inside) return nullptr;
  if (current_thread != nullptr) return current_thread;
  return Process::started()->part().active() ? &Process::started()->this_thread() : nullptr;
}

// A buffer that throws records away. It serves instrumented code that the recorder or MPI calls,
// which is not the program's work. Its limit is null, so it is drained before every record.
struct Discard : hooks::Buffer {
  std::array<uint64_t, hooks::kLongestRecord> words;
};
[[gnu::tls_model("initial-exec")]] thread_local Discard discard{};

[[gnu::noinline]] hooks::Buffer* first_buffer() {
  const Thread* thread = program_thread();
  if (thread == nullptr || !thread->memory) return &discard;
  return thread->memory.get();
}

hooks::Buffer* on_enter() {
  if (inside || current_thread == nullptr || !current_thread->memory) return first_buffer();
  return current_thread->memory.get();
}

uint64_t* on_drain(hooks::Buffer* buffer) {
  if (buffer == &discard) return discard.words.data();
  static_cast<MemoryWriter*>(buffer)->drain();
  return buffer->cursor;
}

void on_call_site(const char* callee, const char* label) {
  if (Thread* thread = program_thread()) {
    thread->labelled_callee = callee;
    thread->label = label;
  }
}

void add_module(Process& process, hooks::Module& module) {
  static std::once_flag logged;
  std::call_once(logged, [&] { process.part().note(R"("instrumented":true)"); });
  module.call_site = on_call_site;
  if (!process.traces_memory()) return;
  process.modules().add(module);
  module.drain = on_drain;
  module.enter = on_enter;
  // The time and page faults of copying the module's table must not count as the program's work.
  if (current_thread != nullptr && current_thread->memory) current_thread->memory->resume();
}

}  // namespace
}  // namespace foretrace::runtime

extern "C" [[gnu::visibility("default")]] void foretrace_register_module_v1(
    foretrace::hooks::Module* module) {
  using namespace foretrace::runtime;
  Process* process = Process::start();
  if (process == nullptr) return;
  sheltered([&] { process->part().attempt([&] { add_module(*process, *module); }); });
}
