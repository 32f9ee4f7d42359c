// What instrumented code calls (tracer/format/hooks.h).
#include "tracer/format/hooks.h"

#include <cstdint>
#include <utility>

#include "tracer/runtime/process.h"

namespace foretrace::runtime {
namespace {

// Runs `step` on the calling thread, unless the call came from our own code or from MPI's.
template <class Step>
void on_thread(const Step& step) {
  if (inside) return;
  inside = true;
  if (current_thread != nullptr) {
    step(*current_thread);
  } else if (Process::started()->part().active()) {
    step(Process::started()->this_thread());
  }
  inside = false;
}

bool is_traced(const Thread& thread) {
  return thread.memory && !Process::started()->is_switched_off();
}

void on_block(const hooks::Module* module, uint32_t block) {
  on_thread([&](Thread& thread) {
    if (!is_traced(thread)) return;
    if (!thread.stream) thread.memory->follow(Process::started()->interval());
    thread.memory->block(*module, block);
  });
}

void on_access(const hooks::Module* module, uint32_t access, const void* address) {
  on_thread([&](Thread& thread) {
    if (!is_traced(thread)) return;
    thread.memory->access(*module, access, reinterpret_cast<uintptr_t>(address));
  });
}

void on_range(const hooks::Module* module, uint32_t access, const void* address, uint64_t bytes) {
  on_thread([&](Thread& thread) {
    if (!is_traced(thread) || bytes == 0) return;
    thread.memory->range(*module, access, reinterpret_cast<uintptr_t>(address), bytes);
  });
}

void on_call_site(const char* callee, const char* label) {
  on_thread([&](Thread& thread) {
    thread.labelled_callee = callee;
    thread.label = label;
  });
}

}  // namespace
}  // namespace foretrace::runtime

extern "C" [[gnu::visibility("default")]] void foretrace_register_module_v1(
    foretrace::hooks::Module* module) {
  using namespace foretrace::runtime;
  Process* process = Process::start();
  if (process == nullptr || !process->part().active()) return;
  module->call_site = on_call_site;
  const bool was_inside = std::exchange(inside, true);
  process->modules().add(*module);
  if (module->serial == 0) process->part().log(R"("instrumented":true)");
  inside = was_inside;
  if (!process->traces_memory()) return;
  module->access = on_access;
  module->range = on_range;
  module->block = on_block;
}
