#include "replay/readers/omissions.h"

#include <iomanip>

namespace foretrace {

std::vector<Notice> Omissions::warnings(double rank_seconds, bool uses_cpu_clock) const {
  const auto percent = [&](double seconds) {
    return rank_seconds > 0 ? 100 * seconds / rank_seconds : 0.0;
  };
  const auto share = [&](double seconds) {
    return concat(&std::fixed, std::setprecision(1), percent(seconds), " % of the run");
  };
  std::vector<Notice> found = remarks;
  for (auto place = found.begin(); const std::string& obstacle : obstacles)
    place = found.insert(place, {"not-replayable", obstacle}) + 1;
  const auto if_it_matters = [&](const CountedTime& tally) {
    return percent(tally.seconds) >= 1 ? tally.count : 0;
  };
  const auto warn_if = [&](const char* code, uint64_t count, const auto&... text) {
    if (count > 0) found.push_back({code, concat(text...)});
  };
  // Adds a warning that starts with the count, followed by `one` or `many` to agree with it.
  const auto warn = [&](const char* code, uint64_t count, const char* one, const char* many,
                        const auto&... text) {
    warn_if(code, count, count_phrase(count, one, many), text...);
  };

  CountedTime all;
  std::string functions;
  for (const auto& [function, tally] : unmodelled) {
    all += tally;
    functions += concat(functions.empty() ? "" : ", ", function, " (", tally.count, ")");
  }
  warn("unmodelled-calls", all.count, "call has", "calls have",
       " no model, or no record in the trace: ", functions,
       ". Such calls keep their measured time (", share(all.seconds), ") and send no messages.");
  warn("mixed-waits", if_it_matters(mixed_waits), "wait", "waits",
       " may complete both modelled and unmodelled requests. The waiting time (",
       share(mixed_waits.seconds), ") is predicted from the modelled requests alone.");
  warn("unrecorded-messages", if_it_matters(silent_calls), "send, receive or wait",
       "sends, receives or waits",
       " took time but left no record of a message. Such calls keep their measured time (",
       share(silent_calls.seconds), ").");
  warn("polling-loops", if_it_matters(polling), "unsuccessful poll", "unsuccessful polls",
       " in tight loops (", share(polling.seconds),
       ") are replayed as waiting for the message, not as work. Any work that the program did "
       "between these polls is missing: ",
       share(polling_gaps_s), " at most.");
  warn("file-io", files.count, "MPI-IO call moves ", "MPI-IO calls move ", file_bytes,
       " bytes. A call that no storage node serves keeps its measured time (in total at most ",
       share(files.seconds), "), less its wait for late ranks.");
  warn_if("tracer-flushes", flushes.seconds > 1e-3 ? if_it_matters(flushes) : 0,
          "The tracer paused ", count_phrase(flushes.count, "time", "times"),
          " to write its buffers (", share(flushes.seconds),
          "). Predictions leave these pauses out, but the recorded time includes them.");
  warn_if("measurement-off", measurement_off.count, "Measurement was switched off for ",
          share(measurement_off.seconds),
          ". That time counts as compute, and the messages sent in it are missing.");
  warn("records-outside-calls", records_outside_calls, "MPI record is", "MPI records are",
       " outside any known MPI call, so time spent waiting there counts as compute.");
  warn("completions-without-start", completions_without_start, "request completes",
       "requests complete", " in the trace without having started. Such requests are left out.");
  warn("starts-without-completion", starts_without_completion,
       "receive or collective never completes", "receives or collectives never complete",
       " in the trace. Such operations are left out, because their peers are unknown.");
  warn("unreceived-messages", unreceived.count, "message was", "messages were", " never received (",
       unreceived.example, "). Nothing waits for such messages in a replay.");
  warn("unsent-messages", unsent.count, "received message has", "received messages have",
       " no send in the trace (", unsent.example, "), so a replay cannot finish.");
  warn("unfinished-accesses", unfinished_accesses, "one-sided access is", "one-sided accesses are",
       " never completed in the trace. Nothing waits for such accesses in a replay.");
  warn("accumulate-sizes", accumulates_in_elements, "accumulate is", "accumulates are",
       " sized in elements, not bytes, by Score-P before 8.2. Each element is assumed to have 8 "
       "bytes.");
  warn("cut-by-selection", cut_through, "send, receive or collective call has",
       "sends, receives or collective calls have",
       " a partner outside the selected part of the run. Such calls are left out.");
  warn("uneven-collectives", uneven_collectives, "collective call has", "collective calls have",
       " a size for each peer (as in Alltoallv), but the trace holds only each rank's total. The "
       "replay splits the total evenly.");
  warn("estimated-alltoallv", estimated_matrices, "call", "calls",
       " of Alltoallv or Alltoallw recorded only each rank's total bytes. The bytes that a rank "
       "sends are split in proportion to the bytes that the other ranks receive.");
  warn_if("in-place-unknown", guessed_in_place, "The sizes of ",
          count_phrase(guessed_in_place, "collective call", "collective calls"),
          " do not show whether MPI_IN_PLACE was used, so on N ranks the block sizes may be off by "
          "a factor of N / (N - 1). List the functions that use MPI_IN_PLACE in a file beside the "
          "anchor, such as traces.in_place for traces.otf2.");
  warn("guessed-matched-receives", guessed_receives, "matched receive", "matched receives",
       " (MPI_Mrecv) left no record while several messages were pending. Such a receive is assumed "
       "to get the oldest message that fits its timestamps.");
  warn("send-modes-unknown", unknown_send_modes, "persistent send is", "persistent sends are",
       " replayed in standard mode, because the trace does not say which persistent sends are "
       "synchronous or buffered.");
  warn("mpi-threads", threaded_ranks, "rank calls", "ranks call",
       " MPI from several threads. Time that threads spend waiting for each other ",
       uses_cpu_clock ? "is missing under --clock cpu, so predictions may be too fast."
                      : "counts as compute, unless a thread sleeps until another thread ends.");
  warn("no-finalize", unfinished_ranks, "rank has", "ranks have",
       " no MPI_Finalize in the trace. Such a rank ends at its last event.");
  warn("accelerators", accelerators, "accelerator queue is", "accelerator queues are",
       " busy during ", share(accelerated_s),
       ". That time stays inside the compute intervals, and only node.gpu_scale scales it. "
       "Accelerator work that overlaps MPI calls is not modelled.");
  return found;
}

}  // namespace foretrace
