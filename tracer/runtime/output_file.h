// An unbuffered file, so that what was written survives a crash and a fork repeats nothing.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace foretrace::runtime {

class OutputFile {
 public:
  explicit OutputFile(std::string path)
      : path_(std::move(path)),
        descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) check(errno);
    getrlimit(RLIMIT_FSIZE, &size_limit_);
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { close(descriptor_); }

  void append(std::string_view bytes) {
    check(write_at(appended_, bytes));
    appended_ += bytes.size();
  }

  // Returns the error number, or 0. Safe in a signal handler.
  [[nodiscard]] int write_at(uint64_t offset, std::string_view bytes) const {
    // Passing the limit would raise SIGXFSZ, and so kill the program.
    if (offset + bytes.size() > size_limit_.rlim_cur) return EFBIG;
    while (!bytes.empty()) {
      const ssize_t written =
          pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (written < 0 && errno != EINTR) return errno;
      if (written <= 0) continue;
      bytes.remove_prefix(static_cast<size_t>(written));
      offset += static_cast<uint64_t>(written);
    }
    return 0;
  }

  void check(int error) const {
    if (error != 0) fail(path_, ": cannot write (", std::generic_category().message(error), ")");
  }

 private:
  std::string path_;
  int descriptor_;
  rlimit size_limit_{RLIM_INFINITY, RLIM_INFINITY};
  uint64_t appended_ = 0;
};

}  // namespace foretrace::runtime
