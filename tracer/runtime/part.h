// One process's part of a recording: a folder that holds its files and a log of its definitions.
//
// Processes do not coordinate their ids. Each process numbers its own strings, regions,
// communicators and so on, and logs each as a line of JSON when it first occurs.
// tracer/format/unify.py merges the parts after the run.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>

#include "base/error.h"
#include "tracer/runtime/buffered_file.h"

namespace foretrace::runtime {

enum class Definition : uint8_t { kRegion, kCommunicator, kGroup, kWindow, kFile };

class Part {
 public:
  // Creates a folder for this process under `parent`.
  explicit Part(const std::string& parent);

  [[nodiscard]] const std::string& folder() const { return folder_; }

  // Writes one line to the log at once. `fields` is a JSON object without its braces.
  void log(const std::string& fields);
  // Adds a line that stays in memory until the next log(), so that the program does not wait for
  // it.
  void note(const std::string& fields);
  // Logs a definition and returns its id. The line stays in memory until the next log() or
  // save_definitions().
  uint32_t define(Definition kind, const std::string& fields);
  // Returns the id of a string, and logs the string if it is new. `more` holds further JSON fields
  // for the line, each preceded by a comma.
  uint32_t define_string(const std::string& text, const std::string& more = {});
  // Writes the buffered definitions to the log. Returns an errno value, or 0. A signal handler may
  // call this.
  [[nodiscard]] int save_definitions() { return log_.save(); }

  // Stops recording and reports the cause. The program keeps running.
  void give_up(const char* cause);
  // Stops recording silently. This is for a process that MPI spawned, and for the child of a fork,
  // which would otherwise write to its parent's files.
  void disown() { active_ = false; }
  [[nodiscard]] bool active() const { return active_.load(std::memory_order_relaxed); }

  // Runs `step` if recording is active, and stops recording if `step` throws. No exception may
  // reach the program.
  template <class Step>
  void attempt(const Step& step) {
    try {
      if (active()) step();
    } catch (const std::exception& error) {
      give_up(error.what());
    }
  }

 private:
  void append(const std::string& fields);

  std::string folder_;
  BufferedFile log_;
  std::recursive_mutex mutex_;
  std::array<uint32_t, 5> defined_{};
  std::unordered_map<std::string, uint32_t> strings_;
  std::atomic<bool> active_ = true;
};

// Prints why recording stopped, unless standard error has been redirected since the process
// started.
void report_failure(const char* cause);

}  // namespace foretrace::runtime
