// Feeds one rank's DUMPI records into a Timeline for each of the rank's threads.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "replay/readers/dumpi/collectives.h"
#include "replay/readers/dumpi/memberships.h"
#include "replay/readers/dumpi/messages.h"
#include "replay/readers/epochs.h"
#include "replay/support/pool.h"

namespace foretrace::dumpi {

class Translator {
  using Kind = CallClass::Kind;
  using Detail = CallClass::Detail;

 public:
  Translator(Import& import, Rank rank, const std::vector<uint32_t>& answers, Datatypes datatypes,
             Wildcards& wildcards)
      : import_(import),
        rank_(rank),
        answers_(answers),
        datatypes_(std::move(datatypes)),
        messages_(import.communicators, datatypes_, wildcards) {}

  void take(const Record& record) {
    const auto number = static_cast<uint32_t>(threads_.size());
    Thread& thread = threads_.try_emplace(record.thread, import_, number).first->second;
    Timeline& timeline = thread.timeline;
    const Time start = timeline.see(time_of(record.start));
    if (record.function == Record::kEnter || record.function == Record::kExit) {
      const uint32_t region = import_.regions.id(record.region);
      if (region == 0) return;
      record.function == Record::kEnter ? timeline.regions().enter(start, region)
                                        : timeline.regions().leave(start, region);
      return;
    }
    Function& function = function_of(record);
    if (function.kind.kind == Kind::kCompute) return datatypes_.learn(record);
    // Even a call that is not performed consumes its answer, so that later calls get the right
    // answers.
    if (Memberships::has_answer(record)) {
      if (answered_ == answers_.size()) fail("the file changed while it was read");
      answer_ = answers_[answered_++];
    }
    const uint32_t around = timeline.regions().innermost();
    const auto [call, added] = function.calls.try_emplace(around);
    if (added)
      call->second = import_.calls({function.name, {}, import_.regions.profiles[around].name});
    timeline.enter(start, function.kind, call->second, function.name);
    if (timeline.takes_records()) perform(record, function, thread);
    timeline.leave(timeline.see(time_of(record.stop)));
  }

  // Returns the threads' timelines, and the completions of one-sided accesses that one thread
  // started and another completed.
  std::pair<std::vector<Timeline>, Insertions> finish() {
    std::vector<Timeline> timelines;
    std::vector<const Epochs*> epochs;
    for (auto& [number, thread] : threads_) {
      epochs.push_back(&thread.epochs);
      timelines.push_back(std::move(thread.timeline));
    }
    return {std::move(timelines), Epochs::hand_over(epochs, import_.omissions)};
  }

 private:
  struct Function {
    std::string name;
    CallClass kind;
    std::optional<Collective> collective;
    std::unordered_map<uint32_t, uint32_t> calls;  // indices in Import::calls, by enclosing region
  };
  struct Thread {
    Thread(Import& import, uint32_t number) : timeline(import), epochs(timeline, number) {}

    Timeline timeline;
    Epochs epochs;
  };

  Time time_of(std::chrono::nanoseconds time) {
    if (!origin_) origin_ = time;
    if (std::chrono::abs(time - *origin_) > std::chrono::days(6)) {
      fail("the call's time is more than 6 days from the rank's first call");
    }
    return time - *origin_;
  }

  Function& function_of(const Record& record) {
    const auto [entry, added] = functions_.try_emplace(record.function);
    if (added) {
      const std::string name = full_name(record.function);
      const CallClass kind = name.starts_with("MPIO_") ? CallClass{Kind::kFile} : classify(name);
      entry->second = {name, kind, collective_named(bare_name(name))};
    }
    return entry->second;
  }

  [[nodiscard]] Communicators::View view(const Handles& handles, const Record& record,
                                         std::string_view field) const {
    return import_.communicators.view(look_up(handles, record, field), rank_);
  }

  void perform(const Record& record, const Function& function, Thread& thread) {
    Timeline& timeline = thread.timeline;
    if (Memberships::creates(record)) {
      create(record, timeline);
    } else if (function.kind.kind == Kind::kFile) {
      use_file(record, timeline);
    } else if (record.has("win")) {
      use_window(record, thread);
    } else if (function.collective) {
      const Communicators::View on = view(communicators_, record, "comm");
      if (on.first_side > 0 && !is_known_between_groups(*function.collective)) return;
      timeline.add(collective(*function.collective, record, on, datatypes_, timeline));
    } else if (record.function.ends_with("robe")) {
      if (record.function != "Probe") return;
      timeline.add(ReceiveOp{{.peer = kNoRank}}, Draft::Role::kProbes);
    } else if (record.has("dest") || record.has("source")) {
      messages_.transfer(record, view(communicators_, record, "comm"), timeline);
    } else if (record.has("request") || record.has("requests")) {
      messages_.use_requests(record, timeline);
    }
  }

  void create(const Record& record, Timeline& timeline) {
    const uint32_t parent = view(communicators_, record, Memberships::parent_field(record)).index;
    const uint32_t made = answer_;
    const bool is_file = record.function == "File_open";
    const bool among_members = made != kNone && (is_file || record.function == "Intercomm_create");
    timeline.add(import_.communicators.view(among_members ? made : parent, rank_)
                     .collective(is_file ? Collective::kFile : Collective::kCreate));
    if (made == kNone) return;
    Handles& handles = is_file ? files_ : record.has("win") ? windows_ : communicators_;
    handles[record.at(record.either("file", record.either("win", "newcomm")))] = made;
  }

  void use_window(const Record& record, Thread& thread) {
    const Communicators::View on = view(windows_, record, "win");
    const std::string_view function = record.function;
    if (threads_.size() > 1) thread.epochs.share();
    const Detail step = thread.timeline.open_kind().detail;
    if (step >= Detail::kPost) {
      const std::pair key(on.index, step == Detail::kStart || step == Detail::kComplete);
      if (step == Detail::kPost || step == Detail::kStart) epochs_[key] = answer_;
      if (!epochs_.contains(key) || (record.has("flag") && record.at("flag") == 0)) return;
      return thread.epochs.with_group(on, step, import_.communicators.groups[epochs_[key]].members);
    }
    if (function == "Win_fence" || function == "Win_free") {
      return thread.epochs.collective(on, Collective::kFence);
    }
    const int64_t target = record.at(record.either("targetrank", "winrank"));
    if (target < 0) return;
    const auto peer = static_cast<uint64_t>(target);
    if (function == "Win_lock")
      return thread.epochs.lock(on, peer, record.at("locktype") == kExclusiveLock);
    if (function == "Win_unlock") return thread.epochs.unlock(on, peer);
    const Bytes bytes = datatypes_.bytes(record.at("targetcount"), record.at("targettype"));
    const bool fetches = function == "Get";
    thread.epochs.access(on, peer, fetches ? 0 : bytes, fetches ? bytes : 0, peer);
  }

  void use_file(const Record& record, Timeline& timeline) {
    const std::string_view function = record.function;
    if (record.has("datatype")) {
      timeline.mark_file_access(datatypes_.bytes(record.at("count"), record.at("datatype")),
                                function.find("read") != std::string_view::npos,
                                !function.starts_with("File_i") && !function.ends_with("_begin"));
    }
    if (function.ends_with("_all") || function.ends_with("_ordered") || function == "File_close") {
      timeline.add(view(files_, record, "file").collective(Collective::kFile));
    }
  }

  Import& import_;
  Rank rank_;
  const std::vector<uint32_t>& answers_;
  size_t answered_ = 0;
  uint32_t answer_ = 0;  // the current record's entry in `answers_`, if it has one
  Datatypes datatypes_;
  Messages messages_;
  std::optional<std::chrono::nanoseconds> origin_;
  std::map<uint32_t, Thread> threads_;
  std::unordered_map<std::string_view, Function> functions_;
  Handles communicators_{{kWorld, Memberships::kWorldIndex}, {kSelf, Memberships::kSelfIndex}};
  Handles windows_, files_;
  // The groups of each window's open epochs: MPI_Win_post's under false, and MPI_Win_start's under
  // true.
  std::map<std::pair<uint32_t, bool>, uint32_t> epochs_;
};

}  // namespace foretrace::dumpi
