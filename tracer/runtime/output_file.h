// An unbuffered file, so that what was written survives a crash and a fork repeats nothing.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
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
    if (descriptor_ < 0) refuse();
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { close(descriptor_); }

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) refuse();
      if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
    }
  }

 private:
  [[noreturn]] void refuse() const {
    fail(path_, ": cannot write (", std::generic_category().message(errno), ")");
  }

  std::string path_;
  int descriptor_;
};

}  // namespace foretrace::runtime
