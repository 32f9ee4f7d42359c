// A Valgrind tool that sends a record of each executed block of machine code to the collector.
//
// Valgrind runs one thread at a time, so all threads share one stream. Records are thrown away
// while a thread is in an MPI call, and for a thread that was created in one. The recorder's own
// code gets no records at all.
#include "tracer/emulator/tool/blocks.h"
#include "tracer/emulator/tool/heap.h"
#include "tracer/emulator/tool/spin_waits.h"
#include "tracer/emulator/tool/stream.h"

struct Thread {
  uint64_t serial;
  uint64_t resumed;
  Bool is_in_mpi;
};

static int socket_option = -1, ring_option = -1;
static const char* recorder = "";

static struct Thread* threads;
static struct Thread* running;
static uint64_t threads_created;
static Bool has_started, is_switched_off, is_translating;

// A program may poll millions of times, so times are in ticks of the time-stamp counter, which
// takes no system call. Its rate is measured while the program is being loaded.
static uint64_t first_ticks, first_ns;
static double ns_per_tick;

static uint64_t ticks(void) { return __builtin_ia32_rdtsc(); }
static uint64_t ns_since(uint64_t then) {
  const uint64_t now = ticks();
  return now > then ? (uint64_t)(ns_per_tick * (double)(now - then)) : 0;
}

static uint64_t now_ns(void) {
  struct vki_timespec now;
  VG_(clock_gettime)(&now, VKI_CLOCK_MONOTONIC);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static Bool is_tracing(void) { return has_started && !is_switched_off && !running->is_in_mpi; }

static void say(enum MessageKind kind, uint64_t number, const char* text) {
  begin_message(kind, number);
  if (text != NULL) add_text(text);
  end_message();
}

// Returns the page faults since the last reading. After a reading without any, the kernel is not
// asked again for a moment.
static long new_faults(void) {
  enum { kMomentNs = 30000 };
  static long seen;
  static uint64_t found_none;
  if (ns_since(found_none) < kMomentNs) return 0;
  struct vki_rusage usage = {0};
  system_call(__NR_getrusage, 0, (long)&usage, 0, 0, 0);
  const long faults = usage.ru_minflt - seen;
  seen = usage.ru_minflt;
  if (faults == 0) found_none = ticks();
  return faults;
}

// Stops counting the program's records and page faults, before anything changes.
static void pause_program(void) {
  if (!is_tracing()) return;
  const long faults = new_faults();
  if (faults > 0) say(kSayFaults, faults, NULL);
  keep_records(False);
}

static void resume_program(void) {
  if (!is_tracing()) return;
  new_faults();
  keep_records(True);
}

static void on_run(ThreadId thread, ULong blocks) {
  (void)blocks;
  if (running == &threads[thread] && !is_translating) return;
  if (!is_translating) pause_program();
  is_translating = False;
  running = &threads[thread];
  say(kSayThread, running->serial, NULL);
  resume_program();
}

static void on_create(ThreadId parent, ThreadId child) {
  const Bool is_mpis = parent != VG_INVALID_THREADID && threads[parent].is_in_mpi;
  threads[child] = (struct Thread){threads_created++, ticks(), is_mpis};
}

// NOLINTNEXTLINE(readability-non-const-parameter): Valgrind gives the signature.
static Bool on_request(ThreadId thread, UWord* words, UWord* answer) {
  (void)thread;
  if (words[0] < kAskPresence || words[0] > kAskSwitch) return False;
  const char* const text = (const char*)words[1];  // NOLINT(performance-no-int-to-ptr)
  pause_program();
  if (words[0] == kAskStart) {
    has_started = True;
    ns_per_tick = (double)(now_ns() - first_ns) / (double)(ticks() - first_ticks);
    running->resumed = ticks();
    say(kSayStart, 0, text);
  } else if (words[0] == kAskLocation) {
    say(kSayLocation, words[1], NULL);
  } else if (words[0] == kAskCut) {
    running->is_in_mpi = True;
    if (text != NULL) say(kSayCut, ns_since(running->resumed), text);
  } else if (words[0] == kAskResume) {
    running->is_in_mpi = False;
    running->resumed = ticks();
  } else if (words[0] == kAskSwitch) {
    is_switched_off = words[1] != 0;
  }
  resume_program();
  *answer = 1;
  return True;
}

static IRSB* instrument(VgCallbackClosure* closure, IRSB* block, const VexGuestLayout* layout,
                        const VexGuestExtents* extents, const VexArchInfo* host, IRType guest_word,
                        IRType host_word) {
  (void)closure, (void)layout, (void)host, (void)guest_word, (void)host_word;
  // Storing the translation causes page faults that are not the program's.
  if (!is_translating) pause_program();
  is_translating = True;
  const Addr start = extents->base[0];
  const NSegment* const segment = VG_(am_find_nsegment)(start);
  const char* const path = segment != NULL ? VG_(am_get_filename)(segment) : NULL;
  if (path != NULL && VG_(strcmp)(VG_(basename)(path), recorder) == 0) return block;
  if (yield_if_spinning(block, start)) return block;
  IRSB* const traced =
      path == NULL ? with_record(block, extents, "", start)
                   : with_record(block, extents, path, start - segment->start + segment->offset);
  serve_heap(traced);
  return traced;
}

static void on_fork(ThreadId thread) {
  (void)thread;
  abandon_stream();
}

static void finish(Int status) {
  (void)status;
  if (!is_translating) pause_program();
  say(kSayEnd, ns_since(threads[1].resumed), NULL);
  close_stream();
}

static const char* value_of(const char* option, const char* name) {
  const SizeT length = VG_(strlen)(name);
  return VG_(strncmp)(option, name, length) == 0 ? option + length : NULL;
}

static Bool take_option(const HChar* option) {
  const char* value = value_of(option, "--socket=");
  if (value != NULL) return (socket_option = (int)VG_(strtoll10)(value, NULL)) >= 0;
  value = value_of(option, "--ring=");
  if (value != NULL) return (ring_option = (int)VG_(strtoll10)(value, NULL)) >= 0;
  value = value_of(option, "--recorder=");
  if (value != NULL) recorder = value;
  return value != NULL;
}

static void print_nothing(void) {}

static void start(void) {
  // A block must be one run of consecutive instructions.
  VG_(clo_vex_control).guest_chase = False;
  VG_(clo_vex_control).iropt_unroll_thresh = 0;
  VG_(clo_vex_control).guest_max_insns = kMostInstructions;
  // Nothing here asks for a stack trace at an access, so the registers need not be stored for it.
  VG_(clo_vex_control).iropt_register_updates_default = VG_(clo_px_file_backed) =
      VexRegUpdSpAtMemAccess;
  threads = VG_(calloc)("threads", VG_N_THREADS, sizeof *threads);
  running = threads;
  first_ns = now_ns();
  first_ticks = ticks();
  open_heap();
  open_stream(socket_option, ring_option);
}

// The linker sends the core's reading of debug information here. It would take seconds, and
// Valgrind 3.19 gives up on clang's DWARF 5. The decoder finds the source lines after the run.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
ULong __wrap_vgPlain_di_notify_mmap(void) { return 0; }

static void introduce(void) {
  VG_(details_name)("Foretrace");
  VG_(details_description)("the tracer of binaries");
  VG_(details_copyright_author)("Built from Foretrace's sources, with Valgrind's core.");
  VG_(details_bug_reports_to)("Foretrace");
  VG_(details_avg_translation_sizeB)(400);
  VG_(basic_tool_funcs)(start, instrument, finish);
  VG_(needs_command_line_options)(take_option, print_nothing, print_nothing);
  VG_(needs_client_requests)(on_request);
  VG_(track_start_client_code)(on_run);
  VG_(track_pre_thread_ll_create)(on_create);
  VG_(atfork)(NULL, NULL, on_fork);
}

VG_DETERMINE_INTERFACE_VERSION(introduce)
