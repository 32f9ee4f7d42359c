// Turns the Valgrind tool's messages (../protocol.h) into one process's memory traces, and into the
// file `blocks` with the kSayBlock message of each block that ran. That file is written last, so it
// also shows that the traces are whole.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tracer/emulator/traced_block.h"
#include "tracer/runtime/trace_builder.h"

namespace foretrace::emulator {

class Collector {
  using Entry = memory_trace::Entry;

 public:
  explicit Collector(bool is_sampled) : is_sampled_(is_sampled) {}

  [[nodiscard]] const std::string& folder() const { return folder_; }

  void take(const MessageHeader& header, std::string_view content) {
    const std::string_view text = content.substr(0, content.find('\0'));
    switch (header.kind) {
      case kSayRecords:
        return add_records(reinterpret_cast<const uint64_t*>(content.data()), header.words);
      case kSayBlock:
        return add_block(header, content);
      case kSayThread:
        serial_ = header.number;
        return;
      case kSayFaults:
        return working().add_faults(header.number);
      case kSayStart:
        folder_ = text;
        return;
      case kSayLocation:
        current().location = header.number;
        return current().trace->note(Entry::kLocation, header.number);
      case kSayCut:
        note_length(current(), header.number);
        interval_ += current().location == 0 ? 1 : 0;
        return current().trace->cut(std::string(text));
      default:
        if (!folder_.empty()) finish(header.number);
    }
  }

 private:
  struct Thread {
    std::unique_ptr<runtime::TraceBuilder> trace;
    std::optional<uint64_t> location;
    std::optional<uint64_t> following;
  };

  // A thread gets its file when it first does anything, so MPI's own threads get none.
  Thread& current() {
    Thread& thread = threads_[serial_];
    if (!thread.trace) {
      thread.trace = std::make_unique<runtime::TraceBuilder>(
          concat(folder_, "/", threads_.size() - 1, ".ftm"), modules_, is_sampled_);
    }
    return thread;
  }

  // Returns the current thread's trace, ready for work in the current compute interval.
  runtime::TraceBuilder& working() {
    Thread& thread = current();
    if (!thread.location && std::exchange(thread.following, interval_) != interval_) {
      thread.trace->note(Entry::kFollow, interval_);
    }
    return *thread.trace;
  }

  void add_records(const uint64_t* records, size_t words) {
    runtime::TraceBuilder& trace = working();
    trace.add_lost_words(trace.add_records(records, records + words));
  }

  // Emulation slows the program itself, so the whole interval counts as the recorder's time.
  static void note_length(const Thread& thread, uint64_t nanoseconds) {
    thread.trace->note(Entry::kProgramTime, 0);
    thread.trace->note(Entry::kRecorderTime, nanoseconds);
  }

  void add_block(const MessageHeader& header, std::string_view content) {
    const TracedBlock block(content);
    ModuleTable table;
    table.blocks.push_back({.identity = block.name, .accesses = block.accesses});
    for (const TracedAccess& each : block.listed) {
      table.accesses.push_back({each.bytes, each.is_store});
    }
    modules_.add(std::move(table));
    messages_.emplace_back(reinterpret_cast<const char*>(&header), sizeof header).append(content);
  }

  void finish(uint64_t last_interval_ns) {
    std::string blocks;
    for (const auto& [serial, thread] : threads_) {
      if (thread.location == 0) note_length(thread, last_interval_ns);
      for (const uint32_t block : thread.trace->finish_with_names()) {
        blocks += std::exchange(messages_[block], {});
      }
    }
    const runtime::OutputFile file(folder_ + "/blocks.partial");
    file.check(file.write_at(0, blocks));
    std::filesystem::rename(folder_ + "/blocks.partial", folder_ + "/blocks");
  }

  bool is_sampled_;
  std::string folder_;
  // Each block is a module of its own here. The decoder joins them after the run.
  runtime::Modules modules_;
  std::vector<std::string> messages_;
  std::map<uint64_t, Thread> threads_;
  uint64_t serial_ = 0;
  uint64_t interval_ = 0;
};

}  // namespace foretrace::emulator
