#include "tracer/pmpi/lifetime.h"

#include <mpi.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string_view>

#include "tracer/format/crowding.h"
#include "tracer/pmpi/clock_alignment.h"
#include "tracer/pmpi/communicators.h"
#include "tracer/pmpi/control.h"
#include "tracer/pmpi/mpi_library.h"
#include "tracer/pmpi/world.h"
#include "tracer/preload/interpose.h"
#include "tracer/runtime/signals.h"

namespace {

using namespace foretrace::pmpi;
using foretrace::concat;
using foretrace::runtime::inside;
using foretrace::runtime::Process;

void log_fields(const std::string& fields) {
  if (Process* process = Process::started()) process->part().log(fields);
}

// Runs one step of clock alignment. A process whose own recording has failed still takes part, or
// the other ranks would wait for it.
template <class Step>
void align_clocks(const Step& step) {
  const bool was_inside = std::exchange(inside, true);
  for (const std::string& fields : step(the<ClockAlignment>())) log_fields(fields);
  inside = was_inside;
}

// Logs the CPU time of this thread and of the whole process. The difference is the work of other
// threads, which this thread's CPU clock misses.
void log_cpu_times(const char* name) {
  using foretrace::runtime::now_ns;
  Process* process = Process::started();
  if (process == nullptr || !process->uses_cpu_clock()) return;
  process->part().log(concat('"', name, R"(":[)", now_ns(CLOCK_THREAD_CPUTIME_ID), ",",
                             now_ns(CLOCK_PROCESS_CPUTIME_ID), "]"));
}

std::optional<foretrace::host::Crowding> crowding;

bool is_spawned() {
  MPI_Comm parent = MPI_COMM_NULL;
  PMPI_Comm_get_parent(&parent);
  return parent != MPI_COMM_NULL;
}

void begin_recording(bool in_session) {
  Process* process = Process::started();
  if (!in_session && is_spawned()) {
    log_fields(R"("spawned":true)");
    if (process != nullptr) process->part().disown();
    return;
  }
  MPI_Group world = the<World>().group();
  if (process != nullptr) {
    const int rank = query(PMPI_Group_rank, world);
    const int ranks = query(PMPI_Group_size, world);
    log_fields(concat(R"("rank":)", rank, R"(,"ranks":)", ranks));
    foretrace::runtime::save_on_fatal_signals(process->part().folder());
    log_cpu_times("cpu_at_start");
  }
  if (const char* parts = std::getenv("FORETRACE_PARTS")) {
    align_clocks([&](ClockAlignment& clocks) { return clocks.start(parts, world, in_session); });
  }
  PMPI_Group_free(&world);
  crowding.emplace();
}

std::atomic<bool> has_sessions = false;
std::atomic<bool> are_events_finished = false;
// True during an initialisation call. MPI may implement one such call through another, such as
// MPI_Init through MPI_Init_thread.
[[gnu::tls_model("initial-exec")]] thread_local bool is_under_way = false;

// Records a call that initialises MPI or a session, and starts the recording on the first such
// call. `note` runs if the call succeeds, and updates the World.
template <class RealCall, class Note>
int opening(Region& region, const void* return_address, bool in_session, const RealCall& real_call,
            const Note& note) {
  if (std::exchange(is_under_way, true)) return real_call();
  Process::start();
  const Call call(region, return_address, Call::kEvenWhenOff);
  const int result = real_call();
  is_under_way = false;
  if (result != MPI_SUCCESS) return result;
  note();
  static std::once_flag once;
  std::call_once(once, begin_recording, in_session);
  log_fields(R"("finalized":false)");
  if (are_events_finished)
    log_fields(R"("failure":"a library began its first session after MPI_Finalize")");
  return result;
}

template <class RealCall>
int initialise(Region& region, const void* return_address, const RealCall& real_call) {
  return opening(region, return_address, false, real_call, [] {
    int level = MPI_THREAD_SINGLE;
    PMPI_Query_thread(&level);
    if (level == MPI_THREAD_MULTIPLE) calls_overlap = true;
    the<World>().set_initialised(true);
    if (Process::started() != nullptr) the<Communicators>().add_predefined();
  });
}

bool may_begin_a_session() {
  if (has_sessions) return true;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* entry = reinterpret_cast<const void*>(getauxval(AT_ENTRY));
  const auto program = foretrace::preload::LoadedObject::holding(entry);
  return program &&
         std::ranges::any_of(
             std::array{"MPI_Session_init", "mpi_session_init_", "mpi_session_init_f08_"},
             [&](const char* symbol) { return program->mentions(symbol); });
}

// Records a call that finalises MPI or a session, and saves the events once nothing is left open.
// `real_call` must also update the World.
template <class RealCall>
int closing(Region& region, const void* return_address, const RealCall& real_call) {
  int result = MPI_SUCCESS;
  {
    const Call call(region, return_address, Call::kEvenWhenOff);
    log_cpu_times("cpu_at_end");
    if (crowding)
      log_fields(concat(R"("waited_permille":)", std::lround(1000 * crowding->share())));
    result = real_call();
  }
  Process* process = Process::started();
  if (process == nullptr || inside || are_events_finished || the<World>().is_open()) return result;
  inside = true;
  if (const auto& caller = process->this_thread().extension)
    static_cast<Caller&>(*caller).samples.finish();
  log_fields(R"("finalized":true)");
  // A program that uses sessions may open another one, so its trace is finished only at exit.
  if (may_begin_a_session()) {
    foretrace::runtime::EventWriter::save_all();
  } else {
    process->finish_events();
    are_events_finished = true;
  }
  inside = false;
  return result;
}

}  // namespace

void foretrace::pmpi::obey_pcontrol(const void* return_address, int level) {
  const char* outer = preload::outer_call.callee;
  if ((outer != nullptr && std::string_view(outer) == "MPI_Pcontrol") || !is_our_mpi()) return;
  static Region region{"MPI_Pcontrol", OTF2_REGION_ROLE_FUNCTION};
  Call call(region, return_address, Call::kEvenWhenOff);
  control(call, level);
}

// generate.py writes the entry points that call these wrappers.
extern "C" {

int wrapped_MPI_Init(const void* return_address, decltype(MPI_Init)* real, int* argc,
                     char*** argv) {
  static Region region{"MPI_Init", OTF2_REGION_ROLE_FUNCTION};
  return initialise(region, return_address, [&] { return real(argc, argv); });
}

int wrapped_MPI_Init_thread(const void* return_address, decltype(MPI_Init_thread)* real, int* argc,
                            char*** argv, int required, int* provided) {
  static Region region{"MPI_Init_thread", OTF2_REGION_ROLE_FUNCTION};
  return initialise(region, return_address, [&] { return real(argc, argv, required, provided); });
}

int wrapped_MPI_Finalize(const void* return_address, decltype(MPI_Finalize)* real) {
  static Region region{"MPI_Finalize", OTF2_REGION_ROLE_FUNCTION};
  return closing(region, return_address, [&] {
    align_clocks([](ClockAlignment& clocks) { return clocks.finish(); });
    the<World>().set_initialised(false);
    return real();
  });
}

int wrapped_MPI_Abort(const void* /*return_address*/, decltype(MPI_Abort)* real, MPI_Comm comm,
                      int code) {
  log_fields(concat(R"("failure":"it called MPI_Abort with code )", code, '"'));
  if (Process* process = Process::started()) process->finish();
  return real(comm, code);
}

#ifdef MPI_SESSION_NULL
int wrapped_MPI_Session_init(const void* return_address, decltype(MPI_Session_init)* real,
                             MPI_Info info, MPI_Errhandler handler, MPI_Session* session) {
  static Region region{"MPI_Session_init", OTF2_REGION_ROLE_FUNCTION};
  const auto real_call = [&] { return real(info, handler, session); };
  return opening(region, return_address, true, real_call, [&] {
    // Each session has its own thread level, so concurrent calls are assumed.
    calls_overlap = has_sessions = true;
    the<World>().add(*session);
  });
}

int wrapped_MPI_Session_finalize(const void* return_address, decltype(MPI_Session_finalize)* real,
                                 MPI_Session* session) {
  static Region region{"MPI_Session_finalize", OTF2_REGION_ROLE_FUNCTION};
  return closing(region, return_address, [&] {
    if (session != nullptr) the<World>().remove(*session);
    return real(session);
  });
}
#endif

}  // extern "C"
