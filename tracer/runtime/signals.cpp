#include "tracer/runtime/signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "tracer/runtime/event_writer.h"

namespace foretrace::runtime {
namespace {

std::array<struct sigaction, NSIG> earlier;
const std::string* crash_marker = nullptr;

void on_signal(int number, siginfo_t* details, void* context) {
  const int program_errno = errno;
  EventWriter::save_all();
  if (number != SIGTERM && number != SIGINT && number != SIGHUP && number != SIGXCPU) {
    close(open(crash_marker->c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  }
  errno = program_errno;
  const struct sigaction& next = earlier[number];
  struct sigaction current{};
  sigaction(number, nullptr, &current);
  if (next.sa_handler == SIG_DFL) {
    // A later handler that only passes the signal on must not get the default action from us.
    if (current.sa_sigaction != on_signal) return;
    sigaction(number, &next, nullptr);
    raise(number);
  } else if ((next.sa_flags & SA_SIGINFO) != 0) {
    next.sa_sigaction(number, details, context);
  } else {
    next.sa_handler(number);
  }
}

}  // namespace

void save_on_fatal_signals(const std::string& folder) {
  crash_marker = new std::string(folder + "/crashed");
  for (const int number :
       {SIGTERM, SIGINT, SIGHUP, SIGXCPU, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN || action.sa_sigaction == on_signal) continue;
    earlier.at(number) = action;
    if (action.sa_handler == SIG_DFL) action.sa_flags = 0;
    action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
    action.sa_sigaction = on_signal;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace foretrace::runtime
