#include "tracer/runtime/part.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "tracer/format/host.h"
#include "tracer/format/json_text.h"
#include "tracer/runtime/clock.h"

namespace foretrace::runtime {
namespace {

constexpr size_t kLogBufferBytes = 32 << 10;

std::pair<dev_t, ino_t> stderr_identity() {
  struct stat status{};
  fstat(STDERR_FILENO, &status);
  return {status.st_dev, status.st_ino};
}

std::pair<dev_t, ino_t> first_stderr_identity() {
  static const std::pair<dev_t, ino_t> first = stderr_identity();
  return first;
}

[[gnu::constructor]] void note_stderr_identity() {
  const int program_errno = errno;
  first_stderr_identity();
  errno = program_errno;
}

std::string make_folder(const std::string& parent) {
  std::string folder = concat(parent, "/", getpid(), "-XXXXXX");
  if (mkdtemp(folder.data()) == nullptr) {
    fail(parent, ": cannot write (", std::generic_category().message(errno),
         "); every node must see the recording's folder");
  }
  return folder;
}

std::string usable_cpus() {
  cpu_set_t set;
  std::string cpus;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) json_append(cpus, std::to_string(cpu));
  }
  return cpus;
}

}  // namespace

void report_failure(const char* cause) {
  const std::string line = concat("foretrace: recording stopped: ", cause, "\n");
  // The write runs in a helper process, so that SIGPIPE from a closed pipe cannot kill the program.
  apart([&] {
    // The program may have closed standard error and reused its descriptor for one of its own
    // files.
    if (stderr_identity() != first_stderr_identity()) return EBADF;
    return write(STDERR_FILENO, line.data(), line.size()) < 0 ? errno : 0;
  });
}

Part::Part(const std::string& parent)
    : folder_(make_folder(parent)), log_(folder_ + "/definitions.jsonl", kLogBufferBytes) {
  const uint64_t start = now_ns();
  log(concat(R"("host":)", host::describe(), R"(,"program":)",
             json_string(program_invocation_short_name), R"(,"cpus":[)", usable_cpus(),
             R"(],"start_ns":)", start, R"(,"calendar_offset_ns":)",
             static_cast<int64_t>(now_ns(CLOCK_REALTIME) - now_ns())));
}

void Part::append(const std::string& fields) {
  attempt([&] { log_.append("{" + fields + "}\n"); });
}

void Part::log(const std::string& fields) {
  if (!active()) return;
  const std::scoped_lock lock(mutex_);
  append(fields);
  attempt([&] { log_.flush(); });
}

void Part::note(const std::string& fields) {
  const std::scoped_lock lock(mutex_);
  append(fields);
}

uint32_t Part::define(Definition kind, const std::string& fields) {
  const std::scoped_lock lock(mutex_);
  append(fields);
  return defined_.at(static_cast<size_t>(kind))++;
}

uint32_t Part::define_string(const std::string& text, const std::string& more) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = strings_.try_emplace(text, static_cast<uint32_t>(strings_.size()));
  if (added) append(R"("string":)" + json_string(text) + more);
  return entry->second;
}

void Part::give_up(const char* cause) {
  const std::scoped_lock lock(mutex_);
  if (!active_.exchange(false)) return;
  report_failure(cause);
  try {
    log_.append(R"({"failure":)" + json_string(cause) + "}\n");
    log_.flush();
  } catch (const Error& error) {
    report_failure(error.what());
  }
}

}  // namespace foretrace::runtime
