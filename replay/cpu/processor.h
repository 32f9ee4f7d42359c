// Describes a node for the compute models. A cost of 0 means free, and a size of 0 means unlimited.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "replay/memory/hierarchy.h"
#include "tracer/format/hooks.h"

namespace foretrace {

// Describes one level of the memory hierarchy: a cache or main memory.
struct Level {
  CacheShape shape;
  uint64_t shared_by = 1;
  double latency_s = 0;
  double read_s_per_byte = 0;    // inverse read bandwidth of one core
  double write_s_per_byte = 0;   // added cost of a write-back to this level
  double copy_s_per_byte = 0;    // inverse bandwidth of memcpy; 0 if as for loads and stores
  double shared_s_per_byte = 0;  // inverse total bandwidth of all sharers, reads and writes
  double miss_interval_s = 0;    // time between independent misses that are not prefetched
  double stride_interval_s = 0;  // time between misses at a long stride; 0 if not prefetched
  double store_interval_s = 0;   // time between store misses that are not part of a stream
  double loaded_latency_s = 0;   // the latency when the shared bandwidth is used up
  // The share of a stream of stores whose lines are first read from this level.
  double write_allocate = 1;
  // The share of a stream as long as the cache that is still there on the next pass.
  double retained = 0;
  bool is_exclusive = false;  // of the level before
  FORETRACE_FIELDS(shape, shared_by, latency_s, read_s_per_byte, write_s_per_byte, copy_s_per_byte,
                   shared_s_per_byte, miss_interval_s, stride_interval_s, store_interval_s,
                   loaded_latency_s, write_allocate, retained, is_exclusive)

  [[nodiscard]] uint64_t sharers(uint64_t busy_cores) const {
    return std::clamp<uint64_t>(busy_cores, 1, shared_by);
  }
};

struct OperationCost {
  double latency_s = 0;
  double interval_s = 0;
  FORETRACE_FIELDS(latency_s, interval_s)
};

// The costs of one form of machine instruction. Without slots, the costs of its kind apply.
struct Form {
  static constexpr size_t kMostGroups = 256;
  struct Use {
    uint8_t ports = 0;      // a group of ports
    double interval_s = 0;  // the time between such instructions that the group allows
    FORETRACE_FIELDS(ports, interval_s)
  };

  double slots = 0;
  double latency_s = 0;
  std::vector<Use> uses;
  bool has_divider = false;  // whether the uses of a division or square root include it
  FORETRACE_FIELDS(slots, latency_s, uses, has_divider)
};

struct Tlb {
  uint64_t entries = 0;
  OperationCost miss;
  // These are the times between the TLB misses of loads, and of stores, at a constant stride. The
  // page walks of such misses share cache lines of the page tables.
  double stride_interval_s = 0;
  double store_interval_s = 0;
  FORETRACE_FIELDS(entries, miss, stride_interval_s, store_interval_s)
};

struct Processor {
  // The levels are ordered from the core outwards. The last level is main memory.
  std::vector<Level> levels;
  uint64_t cores = 0;

  OperationCost operation;
  bool latency_bound = false;

  std::array<OperationCost, hooks::kKindNames.size()> kinds{};
  std::array<OperationCost, hooks::kMathFunctions.size()> functions{};
  double issue_s = 0;
  double float_interval_s = 0;
  double full_vector_interval_s = 0;
  double arithmetic_interval_s = 0;
  double line_interval_s = 0;  // time between stores to different cache lines
  uint32_t reorder_buffer = 0;
  uint32_t scheduler = 0;
  uint32_t lookahead = 0;
  uint32_t load_queue = 0;
  uint32_t prefetched_streams = 0;
  uint32_t prefetched_lines = 0;
  double start_interval_s = 0;  // between the first lines of a stream from the memory
  uint32_t vector_bytes = 0;
  uint32_t divider_bytes = 0;
  double integer_forwarding_s = 0;
  double float_add_delay_s = 0;
  double late_addend_s = 0;  // how long after its factors a multiply-add needs its addend
  double fill_interval_s = 0;
  double write_back_interval_s = 0;
  double conflict_interval_s = 0;
  double conflict_store_interval_s = 0;
  double minimum_latency_s = 0;
  uint32_t fetched_lines = 1;
  uint32_t fetched_jumps = 1;
  uint32_t entry_size = 0;  // of the µop cache, in µops
  uint32_t store_lines = 1;
  double cycle_s = 0;
  double fetches_per_s = 0;  // cycles of the µop cache, for each second of dispatch
  double split_interval_s = 0;
  double access_interval_s = 0;
  double atomic_interval_s = 0;
  std::vector<Form> forms;  // by MachineCode::forms
  bool is_x86 = true;
  // Whether code from the pass is timed as if it were built for this processor.
  bool rebuilds = false;
  bool has_fma = false;
  bool has_page_aliasing = true;

  std::vector<Tlb> tlbs;
  uint64_t page_bytes = 0;
  double fault_s = 0;
  double barrier_s = 0;  // of two threads, and for each further doubling of them
  FORETRACE_FIELDS(levels, cores, operation, latency_bound, kinds, functions, issue_s,
                   float_interval_s, full_vector_interval_s, arithmetic_interval_s, line_interval_s,
                   reorder_buffer, scheduler, lookahead, prefetched_lines, vector_bytes,
                   divider_bytes, integer_forwarding_s, float_add_delay_s, late_addend_s,
                   fill_interval_s, write_back_interval_s, conflict_interval_s,
                   conflict_store_interval_s, minimum_latency_s, fetched_lines, fetched_jumps,
                   entry_size, load_queue, prefetched_streams, store_lines, cycle_s, fetches_per_s,
                   split_interval_s, start_interval_s, atomic_interval_s, access_interval_s, forms,
                   is_x86, rebuilds, has_fma, has_page_aliasing, tlbs, page_bytes, fault_s,
                   barrier_s)

  [[nodiscard]] const OperationCost& cost(hooks::Kind kind) const {
    return kinds[static_cast<size_t>(kind)];
  }
  static bool divides(hooks::Kind kind) {
    return kind == hooks::Kind::kDivision || kind == hooks::Kind::kSqrt;
  }
  [[nodiscard]] uint64_t busy_cores(uint64_t threads) const {
    return cores > 0 ? std::min(threads, cores) : threads;
  }
  // Returns the lines that a busy core has in each cache, or in it and the cache before.
  // `overlap(n)` says how many of n neighbouring cores use each of their lines, on average.
  [[nodiscard]] std::vector<CacheShape> shares(uint64_t busy_cores, const auto& overlap) const {
    std::vector<CacheShape> shapes;
    for (const Level& level : std::span(levels).first(levels.size() - 1)) {
      const uint64_t sharers = level.sharers(busy_cores);
      const double part = std::min(overlap(sharers) / static_cast<double>(sharers), 1.0);
      const uint64_t inner = level.is_exclusive && !shapes.empty() ? shapes.back().lines : 0;
      shapes.push_back(
          level.shape.resized(std::llround(part * static_cast<double>(level.shape.lines)) + inner));
    }
    return shapes;
  }
};

}  // namespace foretrace
