#include "tracer/runtime/signals.h"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

#include "tracer/runtime/process.h"
#include "tracer/runtime/sampler.h"

namespace foretrace::runtime {
namespace {

using Action = struct sigaction;

std::array<Action, NSIG> earlier;
const std::string* crash_marker = nullptr;
void (*on_sample)(int, siginfo_t*, void*) = nullptr;

// Returns the library function that the recorder's function of the same name overrides, and caches
// it in `known`. It takes no lock, since a signal handler may call it. It is not sanitized, because
// ThreadSanitizer calls sigaction before it can run instrumented code.
template <class Function>
[[gnu::no_sanitize("thread")]] Function* next_definition(Function*& known, const char* name) {
  Function* found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (found != nullptr) return found;
  found = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  return found;
}

[[gnu::no_sanitize("thread")]] int real_sigaction(int number, const Action* action, Action* old) {
  static int (*known)(int, const Action*, Action*);
  return next_definition(known, "sigaction")(number, action, old);
}

void save(int number) {
  static std::atomic_flag has_crashed;
  if (!Process::started()->part().active()) return;
  EventWriter::save_all();
  if (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGXCPU) return;
  if (!has_crashed.test_and_set()) create_empty_file(crash_marker->c_str());
}

void on_signal(int number, siginfo_t* details, void* context) {
  sheltered([&] { save(number); });
  const Action& next = earlier[number];
  Action current{};
  real_sigaction(number, nullptr, &current);
  if (next.sa_handler == SIG_DFL) {
    // If the program installed a handler later, and that handler only chains to the recorder's,
    // then the default action must not be triggered.
    if (current.sa_sigaction != on_signal) return;
    real_sigaction(number, &next, nullptr);
    raise(number);
  } else if ((next.sa_flags & SA_SIGINFO) != 0) {
    next.sa_sigaction(number, details, context);
  } else {
    next.sa_handler(number);
  }
}

[[gnu::no_sanitize("thread")]] bool is_recorders(const Action& action) {
  return action.sa_sigaction == on_signal || (on_sample && action.sa_sigaction == on_sample);
}

// Returns the handler that the program would see if it were not being recorded.
sighandler_t as_unrecorded(int number, sighandler_t handler) {
  Action action{};
  action.sa_handler = handler;
  return is_recorders(action) ? earlier.at(number).sa_handler : handler;
}

}  // namespace

// These overrides hide the recorder's signal handler: a program that queries a signal's handler
// gets the handler that the recorder replaced.
extern "C" {
int own_sigaction(int number, const Action* action, Action* old) asm("sigaction");
sighandler_t own_signal(int number, sighandler_t handler) asm("signal");
// In a C program compiled in strict standard mode, signal() calls this symbol.
sighandler_t own_strict_signal(int number, sighandler_t handler) asm("__sysv_signal");

[[gnu::no_sanitize("thread")]] int own_sigaction(int number, const Action* action, Action* old) {
  if (number == kSampleSignal && action != nullptr && on_sample != nullptr) Sampler::stop_all();
  const int result = real_sigaction(number, action, old);
  if (result == 0 && old != nullptr && is_recorders(*old)) *old = earlier.at(number);
  return result;
}

sighandler_t own_signal(int number, sighandler_t handler) {
  static decltype(&own_signal) known;
  if (number == kSampleSignal) Sampler::stop_all();
  return as_unrecorded(number, next_definition(known, "signal")(number, handler));
}

sighandler_t own_strict_signal(int number, sighandler_t handler) {
  static decltype(&own_signal) known;
  if (number == kSampleSignal) Sampler::stop_all();
  return as_unrecorded(number, next_definition(known, "__sysv_signal")(number, handler));
}
}

bool claim_sample_signal(void (*handler)(int, siginfo_t*, void*)) {
  static std::once_flag once;
  Action action{};
  std::call_once(once, [&] {
    real_sigaction(kSampleSignal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) return;
    earlier.at(kSampleSignal) = action;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    action.sa_sigaction = on_sample = handler;
    // No handler of the program may interrupt this one, and leave the samples half written.
    sigfillset(&action.sa_mask);
    real_sigaction(kSampleSignal, &action, nullptr);
  });
  real_sigaction(kSampleSignal, nullptr, &action);
  return action.sa_sigaction == handler;
}

void save_on_fatal_signals(const std::string& folder) {
  crash_marker = new std::string(folder + "/crashed");
  for (const int number :
       {SIGTERM, SIGINT, SIGHUP, SIGXCPU, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    Action action{};
    real_sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN || action.sa_sigaction == on_signal) continue;
    earlier.at(number) = action;
    if (action.sa_handler == SIG_DFL) action.sa_flags = SA_ONSTACK;
    action.sa_flags |= SA_SIGINFO;
    action.sa_sigaction = on_signal;
    real_sigaction(number, &action, nullptr);
  }
}

}  // namespace foretrace::runtime
