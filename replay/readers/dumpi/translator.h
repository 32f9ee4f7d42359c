// Feeds one rank's records into a Timeline for each of its threads.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "replay/readers/dumpi/memberships.h"
#include "replay/readers/dumpi/messages.h"
#include "replay/readers/epochs.h"

namespace foretrace::dumpi {

class Translator {
 public:
  Translator(Import& import, Rank rank, const std::vector<uint32_t>& answers, Datatypes datatypes,
             Wildcards& wildcards)
      : import_(import),
        rank_(rank),
        answers_(answers),
        datatypes_(std::move(datatypes)),
        messages_(datatypes_, wildcards) {}

  void take(const Record& record);
  // Returns the threads, and their completions of each other's accesses.
  std::pair<std::vector<Timeline>, Insertions> finish();

 private:
  using Handles = std::map<int64_t, uint32_t>;
  struct Function {
    std::string name;
    CallClass kind;
    std::optional<Collective> collective;
    std::unordered_map<uint32_t, uint32_t> calls;  // by enclosing region
  };
  struct Thread {
    Thread(Import& import, uint32_t number) : timeline(import), epochs(timeline, number) {}

    Timeline timeline;
    Epochs epochs;
  };

  Time time_of(std::chrono::nanoseconds time);
  Thread& thread_of(const Record& record);
  Function& function_of(const Record& record);
  uint32_t next_answer();
  [[nodiscard]] Communicators::View view(const Handles& handles, const Record& record,
                                         std::string_view field) const;
  void perform(const Record& record, const Function& function, Thread& thread);
  void create(const Record& record, Timeline& timeline);
  void use_window(const Record& record, Thread& thread);
  void use_file(const Record& record, Timeline& timeline);

  Import& import_;
  Rank rank_;
  const std::vector<uint32_t>& answers_;
  size_t answered_ = 0;
  uint32_t answer_ = 0;  // of the present record, if it has one
  Datatypes datatypes_;
  Messages messages_;
  std::optional<std::chrono::nanoseconds> origin_;
  std::map<uint32_t, Thread> threads_;
  std::unordered_map<std::string_view, Function> functions_;
  Handles communicators_{{kWorld, Memberships::kWorldIndex}, {kSelf, Memberships::kSelfIndex}};
  Handles windows_, files_;
  // The groups of each window's open epochs: that of Post, and that of Start.
  std::map<std::pair<uint32_t, bool>, uint32_t> epochs_;
};

}  // namespace foretrace::dumpi
