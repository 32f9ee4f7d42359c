// The results of a replay.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "replay/history/history.h"
#include "replay/support/notice.h"
#include "replay/support/packing.h"

namespace foretrace {

// A table with one row for each thread. A thread's compute, transfer and waiting times add up to
// the length of the run.
struct ThreadTimes {
  std::vector<Rank> rank;
  std::vector<uint32_t> thread;
  std::vector<double> compute_s, transfer_s, waiting_s, end_s;
  FORETRACE_FIELDS(rank, thread, compute_s, transfer_s, waiting_s, end_s)
};

struct LoggedTransfer {
  Rank sender;
  Rank receiver;
  Bytes bytes;
  uint32_t hops;
  uint8_t collective;  // the same code as Envelope::collective
  uint32_t call;       // the sender's call
  Time posted;
  Time started;  // when the transfer stopped waiting for the receiver
  Time arrived;
  uint64_t order = 0;  // breaks ties, like Transfer::order
};
using TransferRows = LargeVector<LoggedTransfer>;

// Counts how the replay handled wildcard receives and Waitany calls ("choices").
// replay/mpi/choices/plan.h defines the terms.
struct ChoiceCounts {
  uint64_t dealt_tasks = 0;  // tasks of task farms that the replay assigned to workers anew
  // The answers that stay with their recorded worker, because the pattern only resembles a task
  // farm, as when the workers have other things to do.
  uint64_t kept_tasks = 0;
  uint64_t by_arrival = 0;  // choices that were made in the order of arrival
  uint64_t fixed = 0;       // choices among several senders that keep their recorded match
  FORETRACE_FIELDS(dealt_tasks, kept_tasks, by_arrival, fixed)
};

// Maps each thread whose operations were reordered by wildcard matching to its packed operations,
// in the order of the replay.
using Reordered = std::unordered_map<uint32_t, Packer>;

// What the predicted time of a blocking collective rests on.
struct Basis {
  static constexpr double kLong = 32768;  // bytes, from which bandwidth outweighs all else

  bool is_long = false;
  bool reduces = false;
  // How often the nodes of the nearest measurement double to the call's, if there is a measurement.
  std::optional<int8_t> doublings = {};

  auto operator<=>(const Basis&) const = default;
};

struct Outcome {
  Time length{};
  std::optional<Time> free_length;  // if messages cost nothing; see mpi/free_clocks.h
  double repeats = 1;               // see repeated.h
  uint64_t messages = 0;            // the application's point-to-point messages
  Bytes bytes = 0;
  Bytes file_bytes = 0;
  uint64_t transfers = 0;  // all transfers, including the steps of collectives
  uint64_t passes = 0;     // the collectives that ran without messages (mpi/passes.h)
  uint32_t shards = 1;
  bool is_express = false;  // whether mpi/express.h ran the messages
  double hops = 0;
  double hop_bytes = 0;
  // These three times are means over the ranks. Each rank is represented by its first thread.
  double compute_s = 0, transfer_s = 0, waiting_s = 0;
  std::vector<double> call_ps;            // the time inside each call, summed over all threads
  std::map<Basis, double> collective_ps;  // the same for the blocking collectives
  std::vector<Notice> warnings;
  ChoiceCounts choices;
  ThreadTimes threads;
  TransferRows log;  // in no defined order
  History history;
  std::vector<std::pair<double, std::string>> debug_log;  // seconds and text, unsorted
  Reordered reordered;                                    // filled only if the history is kept
};

}  // namespace foretrace
