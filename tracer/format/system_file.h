// Reads the files of /proc and /sys from inside a recorded program.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <sstream>
#include <string>

namespace foretrace {

// Returns the file's text, which is empty if the file is absent. An ifstream would take its FILE
// from the program's heap, and so shift the program's arrays against the cache lines.
inline std::istringstream system_file(const std::string& path) {
  std::string text;
  if (const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
    std::array<char, 1024> part{};
    for (ssize_t bytes = 0; (bytes = read(file, part.data(), part.size())) > 0;)
      text.append(part.data(), bytes);
    close(file);
  }
  return std::istringstream(text);
}

}  // namespace foretrace
