// What Linux tells of this process's threads, and of their time on the scheduler's run queues.
//
// Each file is closed as soon as it is read. A process apart would have to wait for a core itself,
// so this borrows one of the program's descriptors, as MPI does in the same call. The calls are
// bare system calls, so that they are no cancellation points, and no tool that watches the
// program's I/O sees them.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "tracer/runtime/clock.h"

namespace foretrace::runtime {

// How long a thread has been ready to run but without a core: the second number of its schedstat.
inline std::optional<uint64_t> run_queue_ns(const char* path = "/proc/thread-self/schedstat") {
  const auto file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 80> text{};
  const auto length = syscall(SYS_pread64, file, text.data(), text.size(), 0L);
  syscall(SYS_close, file);
  const char* const first = text.data();
  const char* const end = first + std::max(length, 0L);
  const char* const space = std::find(first, end, ' ');
  // A kernel that keeps no such figures writes three zeros.
  if (space == end || std::string_view(first, end) == "0 0 0\n") return std::nullopt;
  uint64_t waited_ns = 0;
  std::from_chars(space + 1, end, waited_ns);
  return waited_ns;
}

inline std::optional<uint64_t> run_queue_ns(pid_t thread) {
  return run_queue_ns(("/proc/self/task/" + std::to_string(thread) + "/schedstat").c_str());
}

// Exact even while the thread runs, which the process's CPU clock is not: that lags by up to a
// tick. The clock's number is made as pthread_getcpuclockid makes it. 0 once the thread has ended.
inline uint64_t thread_cpu_ns(pid_t thread) {
  constexpr unsigned kOfOneThread = 4, kScheduler = 2;
  return now_ns(
      static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | kOfOneThread | kScheduler));
}

inline std::vector<pid_t> other_threads() {
  std::vector<pid_t> threads;
  const auto folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
  if (folder < 0) return threads;
  const auto self = syscall(SYS_gettid);
  alignas(dirent64) std::array<char, 1024> entries{};
  for (long size = 0;
       (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      const char* name = entry->d_name;
      pid_t thread = 0;
      std::from_chars(name, name + std::strlen(name), thread);
      if (thread != 0 && thread != self) threads.push_back(thread);
      at += entry->d_reclen;
    }
  }
  syscall(SYS_close, folder);
  return threads;
}

}  // namespace foretrace::runtime
