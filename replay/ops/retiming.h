// The compute intervals that replace a job's own intervals in a replay.
#pragma once

#include <cstdint>
#include <vector>

#include "replay/ops/op.h"

namespace foretrace {

struct Retiming {
  // For each thread, the compute time before each call, without the accelerator's part. A thread
  // whose list is empty keeps its own intervals.
  std::vector<std::vector<Time>> intervals;
  // The Load of each interval. If the list is empty, for all threads or for one, the job's own
  // loads are kept.
  std::vector<std::vector<Load>> loads = {};
  // The modelled seconds of each interval but a thread's first, on the source machine, or on the
  // target if there is no source machine.
  std::vector<std::vector<double>> on_host = {};
  double measured_s = 0;
  // Two parts of measured_s: the time that has no counterpart in the memory run, and the time that
  // the model of the source machine accounts for.
  double unmatched_s = 0;
  double explained_s = 0;
  double modelled_s = 0;  // what that model gives for the scaled intervals, even if it is more
  // The scaled intervals on the target, and what they would gain if the target shared all of the
  // model's error on the source machine.
  double scaled_s = 0;
  double unshared_s = 0;
  double system_s = 0;  // the part of scaled_s that is in system calls
  // The total length of the intervals that last a fixed wall-clock time, summed over the threads.
  double clock_bound_s = 0;
  uint64_t most_threads_on_node = 0;  // the most threads that run at once on one node
  // The modelled seconds of each basic block on the target, summed over threads and ranks.
  std::vector<double> block_seconds = {};
};

}  // namespace foretrace
