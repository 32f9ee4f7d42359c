// Turns one thread's records into its memory trace (tracer/format/memory_trace.h).
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "tracer/format/counter.h"
#include "tracer/runtime/address_sample.h"
#include "tracer/runtime/excerpt_encoder.h"
#include "tracer/runtime/excerpt_sample.h"
#include "tracer/runtime/layouts.h"
#include "tracer/runtime/sample_filter.h"
#include "tracer/runtime/sections.h"

namespace foretrace::runtime {

class TraceBuilder {
  using Entry = memory_trace::Entry;
  using Section = memory_trace::Section;

 public:
  TraceBuilder(const std::string& path, Modules& modules, bool sampled)
      : file_(path), layouts_(modules) {
    if (sampled) sampling_ = std::make_unique<Sampling>();
  }

  // Adds the records in [record, end) to the trace. kFilterWords words after `end` must be
  // readable. Returns the number of words that could not be parsed, because a signal handler or the
  // process's exit interrupted a record.
  uint64_t add_records(const uint64_t* record, const uint64_t* end) {
    while (record != end) {
      const uint64_t* next = scan(record, end);
      if (!sampling_ || sampling_->excerpts.wants()) encoder_.add(record, next, layouts_.size());
      if (excerpt_words_ >= memory_trace::kExcerptWords) end_excerpt();
      if (std::exchange(record, next) == next) break;
    }
    return end - record;
  }

  void add_lost_words(uint64_t words) { lost_words_ += words; }
  void add_faults(uint64_t faults) { faults_ += faults; }

  // Each of these three functions first writes out the block counts and page faults gathered so
  // far.
  void note(Entry entry, uint64_t number) {
    constexpr size_t kSectionBytes = 1 << 20;
    end_work();
    if (intervals_.size() >= kSectionBytes) {
      file_.write(std::exchange(intervals_, begin_section(Section::kIntervals)));
    }
    append_numbers(intervals_, entry, number);
  }

  void cut(const std::string& site) {
    const auto [entry, added] = sites_.try_emplace(site, sites_.size());
    if (added) {
      note(Entry::kSite, site.size());
      intervals_ += site;
    }
    note(Entry::kCut, entry->second);
  }

  void finish() {
    write_work();
    layouts_.each_module_that_ran([&](const LoadedModule& module) {
      std::string section = begin_section(Section::kModule);
      append_numbers(section, module.first_block);
      file_.write(section + module.table.bytes());
    });
    file_.finish(lost_words_);
  }

  // Finishes a trace of machine code, whose modules are single blocks. The trace only names the
  // blocks that ran, and their numbers are returned.
  std::vector<uint32_t> finish_with_names() {
    write_work();
    std::vector<uint32_t> blocks;
    std::string section = begin_section(Section::kNames);
    layouts_.each_module_that_ran([&](const LoadedModule& module) {
      blocks.push_back(module.first_block);
      append_numbers(section, module.first_block, module.table.blocks[0].identity);
    });
    file_.write(section);
    file_.finish(lost_words_);
    return blocks;
  }

 private:
  struct Sampling {
    AddressSample addresses;
    ExcerptSample excerpts;
    // The positions of the words that may be sampled addresses, and the next position to examine.
    std::vector<uint32_t> passed;
    const uint32_t* next = nullptr;
  };

  void write_work() {
    end_work();
    file_.write(intervals_);
    const bool is_whole = sampling_ && sampling_->excerpts.is_whole();
    if (sampling_) {
      for (const std::string& excerpt : sampling_->excerpts.kept()) file_.write_packed(excerpt);
      file_.write(sampling_->addresses.section(is_whole));
    }
    if (!encoder_.empty()) file_.write(encoder_.take());
  }

  // Counts and samples as many records as fit into the current excerpt, and returns where they end.
  const uint64_t* scan(const uint64_t* first, const uint64_t* end) {
    const auto words = static_cast<uint32_t>(
        std::min<uint64_t>(end - first, memory_trace::kExcerptWords - excerpt_words_));
    const uint64_t* stop = first + words;
    const uint64_t* sampled = filter(first, end);
    const uint64_t* record = first;
    while (record < stop) {
      const uint64_t head = *record;
      const uint32_t block = key_of(head) >> 1;
      if (block >= layouts_.size() && !knows(block)) break;
      const uint32_t length = length_of(head);
      const uint64_t* run = record;
      if (length != layouts_[block].words || length > end - record) break;
      uint64_t count = 1;
      if (layouts_[block].has_sizes()) [[unlikely]] {
        if (!scan_sized(record)) break;
        record += length;
        if (excerpt_words_ + (record - first) >= memory_trace::kExcerptWords) stop = record;
      } else {
        // A single-block loop repeats the same record head, so its records need no further lookups.
        for (record += length; *record == head && record + length <= stop; record += length)
          ++count;
      }
      counts_.add(key_of(head), count);
      if (sampled < record) {
        sample(first, run, record);
        sampled = first + *sampling_->next;
      }
    }
    excerpt_words_ += record - first;
    all_words_ += record - first;
    return record;
  }

  // Finds the words that may be sampled addresses. Returns the first such word, or `end`.
  const uint64_t* filter(const uint64_t* first, const uint64_t* end) {
    if (!sampling_) return end;
    const auto words = static_cast<uint32_t>(end - first);
    std::vector<uint32_t>& passed = sampling_->passed;
    passed.resize(std::max<size_t>(passed.size(), words + kFilterWords + 1));
    *filter_words(first, words, sampling_->addresses.limit(), passed.data()) = words;
    sampling_->next = passed.data();
    return std::min(first + passed[0], end);
  }

  bool knows(uint32_t block) {
    const bool is_known = layouts_.learn(block);
    counts_.reserve_keys(2 * layouts_.size());
    return is_known;
  }

  // Adds to the address sample the words that passed the filter in [run, run_end), a sequence of
  // records of one block.
  void sample(const uint64_t* first, const uint64_t* run, const uint64_t* run_end) {
    const uint32_t block = key_of(*run) >> 1;
    const Layout& layout = layouts_[block];
    for (const uint32_t*& next = sampling_->next; first + *next < run_end; ++next) {
      if (layout.has_sizes() || sampling_->addresses.is_fresh(first[*next], all_words_ + *next)) {
        continue;
      }
      const uint32_t word = static_cast<uint32_t>(first + *next - run) % layout.words;
      if (word == 0) continue;
      sampling_->addresses.add_fixed(AddressSample::site(block, word - 1), first[*next],
                                     layout.first_access[word - 1].bytes, all_words_ + *next);
    }
  }

  // Samples a record that has accesses of variable size. Returns false if a size is implausibly
  // large.
  bool scan_sized(const uint64_t* record) {
    constexpr unsigned kLineBits = 6;
    const uint32_t block = key_of(*record++) >> 1;
    const Layout& layout = layouts_[block];
    for (const hooks::Access& access : layout.all()) {
      const uint64_t site = AddressSample::site(block, &access - layout.first_access);
      const uint64_t address = *record++;
      if (access.bytes != 0) {
        if (sampling_) sampling_->addresses.add_fixed(site, address, access.bytes, all_words_);
        continue;
      }
      const uint64_t bytes = *record++;
      if (bytes > memory_trace::kLargestAccess) return false;
      excerpt_words_ += bytes >> kLineBits;
      if (sampling_ && bytes > 0 && address != 0)
        sampling_->addresses.add_sized(site, address, bytes);
    }
    return true;
  }

  void end_excerpt() {
    excerpt_words_ = 0;
    if (!sampling_) {
      if (!encoder_.empty()) file_.write(encoder_.take());
      return;
    }
    if (!encoder_.empty()) sampling_->excerpts.keep(file_.pack(encoder_.take()));
    sampling_->excerpts.next();
  }

  void end_work() {
    const std::vector<Count> counts = counts_.take();
    const uint64_t faults = std::exchange(faults_, 0);
    if (counts.empty()) return;
    if (faults > 0) append_numbers(intervals_, Entry::kFaults, faults);
    append_numbers(intervals_, Entry::kCounts, counts.size());
    for (const Count& each : counts) {
      append_numbers(intervals_, each.key, each.count);
      layouts_.note_run(each.key >> 1);
    }
  }

  SectionFile file_;
  Layouts layouts_;
  std::unique_ptr<Sampling> sampling_;
  ExcerptEncoder encoder_;
  uint64_t excerpt_words_ = 0;
  uint64_t lost_words_ = 0;
  uint64_t all_words_ = 0;

  Counter counts_;
  uint64_t faults_ = 0;
  std::unordered_map<std::string, uint64_t> sites_;
  std::string intervals_ = begin_section(memory_trace::Section::kIntervals);
};

}  // namespace foretrace::runtime
