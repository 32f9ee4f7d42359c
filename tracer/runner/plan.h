// One rank's part of the file that run.py writes, which is all 64-bit numbers: the jobs and the
// ranks, an entry for each rank, and the steps.
#pragma once

#include <array>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "base/error.h"

namespace foretrace::runner {

// As in run.py.
enum class Action : int64_t {  // NOLINT(performance-enum-size): the file's
  kCompute,
  kSend,
  kReceive,
  kStartSend,
  kStartReceive,
  kAwait,
  kWaitAll,
  kBarrier,
  kBcast,
  kAllreduce,
  kAllgather,
  kAlltoall,
  kUseFile,
};

// A receive's bytes are the most that can come. A file step's tag is its way (scratch_file.h).
struct Step {
  Action action;
  int64_t peer;
  int64_t tag;
  int64_t slot;
  int64_t bytes;
  int64_t compute_ns;  // before it
};

struct Plan {
  int world_rank;
  int64_t jobs = 0;
  int64_t world_ranks = 0;
  int64_t job = -1;
  int64_t position = 0;
  int64_t largest_access = 0;  // of the job, to a file
  std::vector<Step> steps;

  Plan(const std::string& path, int rank) : world_rank(rank) {
    std::ifstream file(path, std::ios::binary);
    const auto read = [&](auto* items, int64_t count) {
      const auto bytes = static_cast<std::streamsize>(count * sizeof(*items));
      if (!file.read(reinterpret_cast<char*>(items), bytes))
        fail(path, ": cannot read; all nodes must see the scratch folder");
    };
    read(&jobs, 1);
    read(&world_ranks, 1);
    if (rank >= world_ranks) return;
    std::array<int64_t, 5> entry{};
    file.seekg(static_cast<std::streamoff>(rank * sizeof(entry)), std::ios::cur);
    read(&entry, 1);
    job = entry[0];
    position = entry[1];
    largest_access = entry[2];
    steps.resize(entry[4]);
    file.seekg(entry[3]);
    read(steps.data(), entry[4]);
  }
};

}  // namespace foretrace::runner
