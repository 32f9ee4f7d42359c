// Decodes one thread's memory trace (tracer/format/memory_trace.h).
#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "replay/memory/program.h"
#include "replay/support/mapped_file.h"
#include "replay/support/zeroed_array.h"
#include "tracer/format/counter.h"
#include "tracer/format/memory_trace.h"

namespace foretrace {

// Holds the results of address sampling for one cache-line size.
struct Samples {
  struct Reuse {
    uint32_t site;
    uint32_t bin;
    uint64_t references;
  };
  // Holds the exact totals of a site whose access size is known only at run time.
  struct Total {
    uint32_t site;
    uint64_t references;
    uint64_t bytes;
  };
  unsigned shift = 0;
  std::vector<Reuse> reuses;
  std::vector<Total> totals;
  std::vector<uint64_t> lines;
};

// Receives the entries that divide a thread's memory trace into compute intervals.
struct IntervalVisitor {
  virtual ~IntervalVisitor() = default;
  // Reports how often each basic block ran, keyed by `block << 1 | taken`, and the page faults.
  virtual void work(std::vector<Count> records, uint64_t faults) = 0;
  // Reports how long the interval that ends next spent outside and inside the recorder.
  virtual void took(uint64_t program_ns, uint64_t recorder_ns) = 0;
  // Reports that this thread calls MPI, as thread number `caller` of its rank.
  virtual void lead(uint32_t caller) = 0;
  // Reports an MPI call at `site`, which ends the current interval.
  virtual void cut(const std::string& site) = 0;
  // Reports that this thread now works during the given interval of the rank's MPI thread 0.
  virtual void follow(uint64_t interval) = 0;
};

class MemoryReader {
 public:
  // Opens a trace, and adds its modules to `program`. All results use the block and site numbers of
  // `program`, not those of the file.
  MemoryReader(const std::string& path, Program& program);

  // Returns a second reader of the same file, so that a worker thread can read excerpts in
  // parallel.
  [[nodiscard]] std::unique_ptr<MemoryReader> reopened() const {
    return std::make_unique<MemoryReader>(path_, program_);
  }

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] size_t excerpts() const { return excerpts_.size(); }
  // Returns true if the excerpts hold every record of the run, and false if they are a sample.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  [[nodiscard]] bool has_samples() const { return !samples_.empty(); }
  [[nodiscard]] double stored_bytes_per_excerpt() const {
    double bytes = 0;
    for (const Bytes frame : excerpts_) bytes += static_cast<double>(frame.size());
    return excerpts_.empty() ? 0 : bytes / static_cast<double>(excerpts_.size());
  }
  [[nodiscard]] uint64_t lost_words() const { return lost_words_; }

  // Returns an excerpt's records, which hooks.h describes. They are valid until the next call.
  std::span<const uint64_t> excerpt(size_t nth);
  // Returns the indices of at most `most` excerpts, spread evenly over the run.
  [[nodiscard]] std::vector<size_t> spread(size_t most) const;
  void read_intervals(IntervalVisitor& visitor);
  Samples samples(unsigned line_bits);

 private:
  using Bytes = std::span<const uint8_t>;
  struct Module {
    uint32_t first_block;  // in the file's numbering of blocks
    Program::Range range;
    // Whether `range` is the pieces of a single block of the file, which is machine code.
    bool is_one_block = false;
  };

  [[noreturn, gnu::cold]] void refuse(const char* cause) const;
  void require(bool is_valid, const char* cause) const {
    if (!is_valid) refuse(cause);
  }
  uint64_t number();
  uint64_t length();
  void open(Bytes frame, memory_trace::Section kind);
  Module read_module(Bytes frame);
  void read_names(Bytes frame, std::vector<Module>& modules);
  void number_blocks(std::span<const Module> modules);
  [[nodiscard]] uint32_t block(uint64_t own_block) const;
  // Returns the number of accesses of a block of the file, in all its pieces.
  [[nodiscard]] uint32_t accesses(uint64_t own_block) const;
  uint64_t* split_record(uint64_t* record, uint64_t own_block, size_t unread);
  uint32_t site();
  [[nodiscard]] uint64_t sized_lines(const uint64_t* record) const;

  std::string path_;
  MappedFile file_;
  Program& program_;
  // Maps a block's number in the file to its number in `program_` plus 1. The value is 0 if the
  // block's module did not run.
  ZeroedArray<uint32_t> blocks_{0};
  // The number of the program's blocks after the first that each block of the file stands for.
  ZeroedArray<uint8_t> further_pieces_{0};
  uint32_t block_count_ = 0;
  std::vector<Bytes> excerpts_;
  std::vector<Bytes> intervals_;
  Bytes samples_;
  bool is_whole_ = true;
  uint64_t lost_words_ = 0;

  // These members describe the section that is being decoded.
  size_t section_at_ = 0;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor_{ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx};
  std::vector<uint8_t> content_;
  const uint8_t* at_ = nullptr;
  const uint8_t* end_ = nullptr;

  std::vector<uint64_t> words_;
  // Maps a block's number in the file to the index of its first stride plus 1. The value is 0
  // unless the block is in `seen_`, which lists the blocks of the current excerpt.
  ZeroedArray<uint32_t> first_stride_{0};
  std::vector<uint32_t> seen_;
};

}  // namespace foretrace
