// A file that is open only while it is written, and never among the program's descriptors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace foretrace::runtime {

class OutputFile {
 public:
  // `path` is absolute, since the program may change its folder.
  explicit OutputFile(std::string path);

  // Returns the error number, or 0. Safe in a signal handler.
  [[nodiscard]] int write_at(uint64_t offset, std::string_view bytes) const;
  void check(int error) const;

 private:
  std::string path_;
};

// Returns the error number, or 0. Safe in a signal handler.
int create_empty_file(const char* path);

}  // namespace foretrace::runtime
