// The calls that start, steer and end a recording. All others come from the table in calls.py.
#include <mpi.h>

#include <cmath>
#include <cstdlib>
#include <optional>

#include "tracer/format/crowding.h"
#include "tracer/pmpi/clock_alignment.h"
#include "tracer/pmpi/communicators.h"
#include "tracer/pmpi/control.h"
#include "tracer/pmpi/interpose.h"
#include "tracer/runtime/signals.h"

namespace {

using namespace foretrace::pmpi;
using foretrace::concat;
using foretrace::runtime::inside;
using foretrace::runtime::Process;

// A process whose own recording has failed still takes part, or the others would wait for it.
void align_clocks(std::vector<std::string> (ClockAlignment::*step)()) {
  const bool was_inside = std::exchange(inside, true);
  for (const std::string& fields : (the<ClockAlignment>().*step)()) {
    if (Process* process = Process::started()) process->part().log(fields);
  }
  inside = was_inside;
}

// Shows how much work other threads did, which this thread's CPU clock does not.
void log_cpu_times(const char* name) {
  using foretrace::runtime::now_ns;
  Process* process = Process::started();
  if (process == nullptr || !process->uses_cpu_clock()) return;
  process->part().log(concat('"', name, R"(":[)", now_ns(CLOCK_THREAD_CPUTIME_ID), ",",
                             now_ns(CLOCK_PROCESS_CPUTIME_ID), "]"));
}

std::optional<foretrace::host::Crowding> crowding;

void log_crowding() {
  Process* process = Process::started();
  if (process != nullptr && crowding)
    process->part().log(concat(R"("waited_permille":)", std::lround(1000 * crowding->share())));
}

void begin_recording() {
  MPI_Comm parent = MPI_COMM_NULL;
  int level = MPI_THREAD_SINGLE;
  PMPI_Comm_get_parent(&parent);
  PMPI_Query_thread(&level);
  calls_overlap = level == MPI_THREAD_MULTIPLE;
  Process* process = Process::started();
  if (process != nullptr && parent != MPI_COMM_NULL) {
    process->part().log(R"("spawned":true)");
    process->part().disown();
  } else if (process != nullptr) {
    const Communicator& world = communicator(MPI_COMM_WORLD);
    process->part().log(concat(R"("rank":)", world.rank, R"(,"ranks":)", world.ranks));
    foretrace::runtime::save_on_fatal_signals(process->part().folder());
    log_cpu_times("cpu_at_start");
  }
  if (parent == MPI_COMM_NULL && std::getenv("FORETRACE_PARTS") != nullptr) {
    align_clocks(&ClockAlignment::start);
  }
  crowding.emplace();
}

template <class RealCall>
int initialise(Region& region, const void* return_address, const RealCall& real_call) {
  // One form may call the other.
  static bool is_under_way = false;
  if (std::exchange(is_under_way, true)) return real_call();
  Process::start();
  const Call call(region, return_address);
  const int result = real_call();
  if (result == MPI_SUCCESS) begin_recording();
  return result;
}

}  // namespace

extern "C" {

int PMPI_Init(int* argc, char*** argv) {
  static Region region{"MPI_Init", OTF2_REGION_ROLE_FUNCTION};
  return initialise(region, __builtin_return_address(0),
                    [&] { return hidden<decltype(PMPI_Init)>("PMPI_Init")(argc, argv); });
}

int PMPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  static Region region{"MPI_Init_thread", OTF2_REGION_ROLE_FUNCTION};
  return initialise(region, __builtin_return_address(0), [&] {
    return hidden<decltype(PMPI_Init_thread)>("PMPI_Init_thread")(argc, argv, required, provided);
  });
}

int PMPI_Finalize() {
  static Region region{"MPI_Finalize", OTF2_REGION_ROLE_FUNCTION};
  int result = MPI_SUCCESS;
  {
    Call call(region, __builtin_return_address(0), Call::kEvenWhenOff);
    log_cpu_times("cpu_at_end");
    log_crowding();
    align_clocks(&ClockAlignment::finish);
    result = hidden<decltype(PMPI_Finalize)>("PMPI_Finalize")();
  }
  if (Process* process = Process::started()) {
    inside = true;
    process->part().log(R"("finalized":true)");
    process->finish_events();
    inside = false;
  }
  return result;
}

int PMPI_Abort(MPI_Comm comm, int errorcode) {
  if (Process* process = Process::started()) {
    process->part().log(concat(R"("failure":"it called MPI_Abort with code )", errorcode, '"'));
    process->finish();
  }
  return hidden<decltype(PMPI_Abort)>("PMPI_Abort")(comm, errorcode);
}

// MPI's own does nothing.
int PMPI_Pcontrol(const int level, ...) {
  static Region region{"MPI_Pcontrol", OTF2_REGION_ROLE_FUNCTION};
  Call call(region, __builtin_return_address(0), Call::kEvenWhenOff);
  control(call, level);
  return MPI_SUCCESS;
}

[[gnu::alias("PMPI_Init")]] decltype(PMPI_Init) MPI_Init;
[[gnu::alias("PMPI_Init_thread")]] decltype(PMPI_Init_thread) MPI_Init_thread;
[[gnu::alias("PMPI_Finalize")]] decltype(PMPI_Finalize) MPI_Finalize;
[[gnu::alias("PMPI_Abort")]] decltype(PMPI_Abort) MPI_Abort;
[[gnu::alias("PMPI_Pcontrol")]] decltype(PMPI_Pcontrol) MPI_Pcontrol;

}  // extern "C"
