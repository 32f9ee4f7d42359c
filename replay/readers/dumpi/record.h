// One call in a DUMPI trace, from the binary form or the text form.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace foretrace::dumpi {

// DUMPI's own numbers for MPI's constants.
inline constexpr int64_t kAny = -1;
inline constexpr int64_t kNullCommunicator = 1;
inline constexpr int64_t kWorld = 2;
inline constexpr int64_t kSelf = 3;
inline constexpr int64_t kExclusiveLock = 2;

// ROMIO's own waits for files have another prefix.
inline std::string full_name(std::string_view function) {
  return (function.starts_with("MPIO_") ? "" : "MPI_") + std::string(function);
}

struct Status {
  int64_t source = kAny;
  int64_t tag = kAny;
  bool cancelled = false;
};

class Record {
 public:
  static constexpr std::string_view kEnter = "Function_enter";
  static constexpr std::string_view kExit = "Function_exit";

  void clear() {
    fields_.clear();
    values_.clear();
    statuses.clear();
  }
  void begin_field(std::string_view name) {
    fields_.push_back({std::string(name), values_.size()});
  }
  void add_value(int64_t value) { values_.push_back(value); }

  [[nodiscard]] bool has(std::string_view name) const { return find(name) != fields_.end(); }
  [[nodiscard]] std::span<const int64_t> list(std::string_view name) const {
    const auto field = find(name);
    if (field == fields_.end()) fail("MPI_", function, " has no ", name);
    const size_t end = field + 1 != fields_.end() ? field[1].first : values_.size();
    return std::span(values_).subspan(field->first, end - field->first);
  }
  [[nodiscard]] int64_t at(std::string_view name, size_t index = 0) const {
    const auto values = list(name);
    if (index >= values.size()) fail("MPI_", function, " has too few values for ", name);
    return values[index];
  }
  // The first of two names that the call has.
  [[nodiscard]] std::string_view either(std::string_view one, std::string_view other) const {
    return has(one) ? one : other;
  }

  // As in the table of layouts, without "MPI_"; or kEnter or kExit.
  std::string_view function;
  std::string region;  // of those two
  uint32_t thread = 0;
  std::chrono::nanoseconds start{}, stop{};
  std::vector<Status> statuses;

 private:
  struct Field {
    std::string name;
    size_t first;
  };

  [[nodiscard]] std::vector<Field>::const_iterator find(std::string_view name) const {
    return std::ranges::find(fields_, name, &Field::name);
  }

  std::vector<Field> fields_;
  std::vector<int64_t> values_;
};

// Reads one rank's file. Its errors lack the place, which place() gives.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual bool next(Record& record) = 0;
  [[nodiscard]] virtual std::string place() const = 0;

  // These are complete after the last record.
  std::vector<int64_t> datatype_sizes;
  std::string version;
};

std::unique_ptr<Reader> open_binary(const std::string& path);
std::unique_ptr<Reader> open_text(const std::string& path);

}  // namespace foretrace::dumpi
