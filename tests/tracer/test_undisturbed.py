"""Whatever a program does, it does the same when recorded, and the recording is whole."""

import pytest

from foretrace import open_trace
from tests import shell
from tests.tracer.conftest import lacks

# work(n) makes n references, at random, so that its trace does not pack and has to be written.
COMMON = r"""
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
static volatile char cells[1 << 22];
__attribute__((noinline)) static void work(int count) {
  for (unsigned x = 1; count > 0; --count) cells[(x = x * 1664525 + 1013904223) >> 10] = 1;
}
static void* work_in_thread(void* count) {
  work((long)count);
  return 0;
}
"""


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record_alike(folder, command, mode="exact", ranks=()):
    """Demands the same output with the recorder as without. Returns it, and the trace."""
    alone = shell.run(*ranks, *command, timeout=60).stdout
    options = ["-o", folder / "run", "--force", "--memory", mode]
    done = shell.foretrace("record", *options, "--", *ranks, *command, timeout=300)
    assert done.stdout == 2 * alone
    trace = open_trace(folder / "run")
    assert [*lacks(trace.info()["warnings"]), *trace.memory.warnings()] == []
    return alone, trace


def build(folder, text, *flags):
    return shell.compile_text(folder, COMMON + text, "-O1", "-pthread", *flags)


def references(trace):
    blocks = trace.table("blocks").query("function == 'work'")[["block"]]
    return trace.table("reuse").merge(blocks)["references"].sum()


DESCRIPTORS = r"""
static int open_output(const char* name) { return open(name, O_WRONLY | O_CREAT | O_TRUNC, 0666); }
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  work(1000000);
  int listed = 0;
  DIR* table = opendir("/proc/self/fd");
  while (readdir(table)) ++listed;
  closedir(table);

  int streams[3], output = open_output("first");
  for (int nth = 0; nth < 3; ++nth) streams[nth] = dup(nth);
  for (int nth = 0; nth < 3; ++nth) close(nth);
  work(1000000);
  for (int nth = 0; nth < 3; ++nth) write(dup(output), "x", 1);
  CLOSE_ALL;
  int second = open_output("second"), copies = 0;
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, 200});
  while (dup(second) >= 0) ++copies;
  chdir("/");

  pthread_t late;
  pthread_create(&late, 0, work_in_thread, (void*)1000000);
  pthread_join(late, 0);
  for (int round = 0; round < 20000; ++round) MPI_Barrier(MPI_COMM_WORLD);
  write(second, "second", 6);
  dprintf(streams[1], "%d %d %d %d\n", listed, output, second, copies);
  MPI_Finalize();
}
"""


def assert_files_are_untouched(folder, trace):
    assert [(folder / name).read_text() for name in ("first", "second")] == ["xxx", "second"]
    assert references(trace) == 3_000_000
    assert trace.recording.manifest.rank_peak_bytes[0] > 1 << 22


def test_descriptors_are_the_programs_own(tmp_path):
    calls = """
    #define MPI_Init(...)
    #define MPI_Barrier(...)
    #define MPI_Finalize()
    #define CLOSE_ALL closefrom(streams[2] + 1)
    """
    _, trace = record_alike(tmp_path, [build(tmp_path, calls + DESCRIPTORS, "-w")])
    assert_files_are_untouched(tmp_path, trace)


def build_mpi(folder, text):
    (folder / "program.c").write_text(f"{COMMON}#include <mpi.h>\n{text}")
    return shell.compile_mpi(folder / "program.c", folder, "mpich", instrumented=True)


def test_descriptors_are_an_mpi_programs_own(tmp_path):
    # MPI needs its own to stay open, and some more to end.
    calls = """
    #define CLOSE_ALL closefrom(100)
    #define MPI_Finalize() CLOSE_ALL, MPI_Finalize()
    """
    program = build_mpi(tmp_path, calls + DESCRIPTORS)
    _, trace = record_alike(tmp_path, [program])
    assert_files_are_untouched(tmp_path, trace)
    assert trace.info()["collectives"] == {"barrier": 20000}


def test_a_failure_is_not_reported_into_the_programs_file(tmp_path):
    text = r"""
    int main(void) {
      close(2);
      write(open("own", O_WRONLY | O_CREAT, 0666), "own", 3);
      setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, 10000});
      work(1000000);
    }
    """
    command = ["--memory", "exact", "--once", "--", build(tmp_path, text, "-w")]
    assert "File too large" in shell.foretrace("record", *command).stderr
    assert (tmp_path / "own").read_text() == "own"


def test_errno_flags_masks_children_and_cancellation_are_the_programs_own(tmp_path):
    text = r"""
    static volatile int finished;
    static void* cancelled(void* unused) {
      pthread_cancel(pthread_self());
      work(1000000);
      finished = 1;
      pthread_testcancel();
      return 0;
    }
    int main(void) {
      printf("%d %d ", errno, dlerror() != 0);
      sigset_t mask;
      sigemptyset(&mask);
      sigaddset(&mask, SIGCHLD);
      sigprocmask(SIG_SETMASK, &mask, 0);
      fesetround(FE_UPWARD);
      feenableexcept(FE_ALL_EXCEPT);
      errno = EDOM;
      work(1000000);
      printf("%d %d %d ", errno == EDOM, fetestexcept(FE_ALL_EXCEPT), fegetround() == FE_UPWARD);
      sigprocmask(SIG_SETMASK, 0, &mask);
      printf("%d %d ", sigismember(&mask, SIGCHLD), sigismember(&mask, SIGUSR1));
      sigpending(&mask);
      printf("%d %d ", sigismember(&mask, SIGCHLD), waitpid(-1, 0, WNOHANG | __WALL));
      pthread_t thread;
      pthread_create(&thread, 0, cancelled, 0);
      pthread_join(thread, 0);
      printf("%d\n", finished);
    }
    """
    said, trace = record_alike(tmp_path, [build(tmp_path, text, "-lm")], "sampled")
    assert said == "0 0 1 0 1 1 0 0 -1 1\n"
    assert references(trace) == 2_000_000


def test_a_program_sees_only_its_own_signal_handlers(tmp_path):
    text = r"""
    static void own(int number) {}
    int main(int argc, char** argv) {
      signal(SIGTERM, own);
      signal(SIGXCPU, SIG_DFL);
      MPI_Init(&argc, &argv);
      struct sigaction seen;
      sigaction(SIGTERM, 0, &seen);
      printf("%d %d ", seen.sa_handler == own, seen.sa_flags & (SA_SIGINFO | SA_ONSTACK));
      printf("%d\n", signal(SIGXCPU, own) == SIG_DFL);
      raise(SIGTERM);
      work(1);
      MPI_Finalize();
    }
    """
    assert record_alike(tmp_path, [build_mpi(tmp_path, text)])[0] == "1 0 1\n"


def test_a_traced_handler_may_interrupt_anything_and_exit(tmp_path):
    text = r"""
    static volatile int is_done;
    static void tick(int number) {
      for (int nth = 0; nth < 20; ++nth) cells[nth] = 1;
      if (is_done) exit(puts("done") < 0);
    }
    int main(void) {
      signal(SIGALRM, tick);
      setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
      for (int round = 0; round < 200; ++round) free(malloc(5000)), work(10000);
      for (is_done = 1;;) cells[0] = 1;
    }
    """
    command = ["--memory", "exact", "--once", "--", build(tmp_path, text, "-fno-builtin")]
    assert shell.foretrace("record", "-o", "run", *command, timeout=300).stdout == "done\n"
    # A handler that finds the buffer full in the middle of a record may spoil that one buffer.
    assert references(open_trace(tmp_path / "run")) == pytest.approx(2_000_000, abs=3 * 2**13)


@pytest.mark.parametrize("is_instrumented", [True, False])
def test_arrays_on_the_heap_keep_their_place_in_a_cache_line(tmp_path, is_instrumented):
    text = 'int main(void) { work(1); printf("%zu\\n", (size_t)malloc(5000) % 64); }'
    shell.run("gcc", "-xc", "-", "-o", plain := tmp_path / "plain", input=COMMON + text)
    program = build(tmp_path, text) if is_instrumented else plain
    said = shell.foretrace("record", "-o", tmp_path / "run", "--memory", "sampled", "--", program)
    assert said.stdout == 2 * shell.run(plain).stdout


def test_a_traced_malloc_is_neither_called_nor_entered_twice(tmp_path):
    text = r"""
    static _Alignas(16) char pool[1 << 28];
    static size_t used, calls;
    static volatile int is_busy, is_slow;
    void* malloc(size_t bytes) {
      if (is_busy++) abort();
      if (is_slow) work(1000);
      char* block = pool + used + 16;
      ((size_t*)block)[-1] = bytes;
      used += 16 + (bytes + 15) / 16 * 16;
      ++calls, --is_busy;
      return block;
    }
    void free(void* block) {}
    void* calloc(size_t count, size_t bytes) { return malloc(count * bytes); }
    void* realloc(void* old, size_t bytes) {
      size_t kept = old ? ((size_t*)old)[-1] : 0;
      return memcpy(malloc(bytes), old, kept < bytes ? kept : bytes);
    }
    int main(void) {
      calls = 0, is_slow = 1;
      for (int round = 0; round < 1000; ++round) malloc(1);
      is_slow = 0;
      printf("%zu\n", calls);
    }
    """
    said, trace = record_alike(tmp_path, [build(tmp_path, text, "-fno-builtin", "-w")])
    assert (said, references(trace)) == ("1000\n", 1_000_000)


def test_a_librarys_constructors_and_destructors_are_recorded(tmp_path):
    library = r"""
    #include <mpi.h>
    static void at_exit(void) { work(20); }
    static void very_last(int status, void* unused) { work(300); }
    __attribute__((constructor)) static void first(void) {
      MPI_Init(0, 0);
      work(1);
      atexit(at_exit);
      on_exit(very_last, 0);
    }
    __attribute__((destructor)) static void last(void) {
      work(4000);
      MPI_Barrier(MPI_COMM_WORLD);
      MPI_Finalize();
      puts("finalized");
    }
    void touch(void) {}
    """
    (tmp_path / "library.c").write_text(COMMON + library)
    (tmp_path / "main.c").write_text("void touch(void); int main(void) { touch(); }")
    flags = ["-O1", "-shared", "-fPIC", "library.c", "-o", "library.so"]
    shell.run("mpicc.mpich", *flags, env={"MPICH_CC": "foretrace-cc"})
    shell.run("cc", "main.c", tmp_path / "library.so", "-o", "program")
    said, trace = record_alike(tmp_path, [tmp_path / "program"])
    assert (said, references(trace)) == ("finalized\n", 4321)
    assert trace.info()["collectives"] == {"barrier": 1}


def test_exit_while_other_threads_run_and_start(tmp_path):
    text = r"""
    static char from[4096], to[4096];
    static volatile size_t size = 100, rounds;
    static void* copy(void* unused) {
      for (;; ++rounds) memcpy(to, from, size);
    }
    static void* start(void* unused) {
      for (pthread_t thread;; pthread_join(thread, 0)) pthread_create(&thread, 0, copy_once, 0);
    }
    int main(void) {
      pthread_t thread;
      for (int nth = 0; nth < 3; ++nth) pthread_create(&thread, 0, nth ? copy : start, 0);
      while (rounds < 100000) usleep(100);
      work(1000);
      puts("done");
      exit(0);
    }
    """
    once = "static void* copy_once(void* unused) { return (void*)(long)cells[0]; }"
    assert references(record_alike(tmp_path, [build(tmp_path, once + text)])[1]) == 1000


# Each runs its first half on a thread that then ends, and its second half on another.
FIBERS = r"""
#include <coroutine>
#include <thread>
enum { kHalf = 50000 };
#define HALF for (int nth = 0; nth < kHalf; ++nth) cells[nth] = 1
template <class Resume> static void on_two_threads(Resume resume) {
  std::thread(resume).join();
  resume();
}
// Just enough room for the fiber's own calls, above a page that cannot be touched.
static char* small_stack(size_t bytes) {
  char* stack = (char*)mmap(0, 4096 + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  mprotect(stack, 4096, PROT_NONE);
  return stack + 4096;
}
static ucontext_t fiber, home;
static void run(void (*body)(), size_t bytes) {
  getcontext(&fiber);
  fiber.uc_stack = {small_stack(bytes), 0, bytes};
  makecontext(&fiber, body, 0);
  on_two_threads([] { swapcontext(&home, &fiber); });
}
[[gnu::noinline]] static void yield() { swapcontext(&fiber, &home); }
extern "C" {
static void plain() { HALF; yield(); HALF; yield(); }
[[gnu::noinline]] static void yield_and_throw() { yield(); throw 1; }
static void catching() { HALF; try { yield_and_throw(); } catch (int) { HALF; } yield(); }
static jmp_buf mark;
static void jumping() {
  if (setjmp(mark) == 0) { HALF; yield(); longjmp(mark, 1); }
  HALF;
  yield();
}
#ifdef __x86_64__
struct Place { void *stack, *code, *frame; } away, back;
#define SWITCH(from, to) { long a = (long)&from, b = (long)&to; asm volatile( \
    "mov %%rsp, (%0); lea .+25(%%rip), %%rax; mov %%rax, 8(%0); mov %%rbp, 16(%0);" \
    "mov (%1), %%rsp; mov 16(%1), %%rbp; jmp *8(%1)" : "+D"(a), "+S"(b) :: \
    "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "memory"); }
static void by_hand() { HALF; SWITCH(away, back); HALF; SWITCH(away, back); }
#endif
}
struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};
static Task coroutine() { HALF; co_await std::suspend_always{}; HALF; }
int main() {
  run(plain, 4096);
  run(catching, 1 << 16);
  run(jumping, 4096);
  on_two_threads([task = coroutine()] { task.handle.resume(); });
#ifdef __x86_64__
  away = {small_stack(4096) + 4096 - 8, (void*)by_hand};
  on_two_threads([] { SWITCH(back, away); });
#endif
  puts("done");
}
"""


def test_user_level_threads_may_change_their_kernel_thread(tmp_path):
    flags = ["-std=c++20", "-O1", "-w", "-pthread", "-Wl,-z,now"]
    program = shell.compile_text(tmp_path, COMMON + FIBERS, *flags, driver="c++")
    lines = (COMMON + FIBERS).splitlines()
    for mode in ("sampled", "exact"):
        _, trace = record_alike(tmp_path, [program], mode)
        rounds = trace.table("intervals").query("executions >= 49999")
        blocks = rounds.merge(trace.table("blocks")[["block", "line"]])
        assert all("HALF" in lines[line - 1] for line in blocks["line"])
        assert blocks["executions"].tolist() == [50000] * 10
    # The five second halves ran on the main thread, and each first half on a thread of its own.
    windows = [trace.memory.accesses(0, thread) for thread in range(6)]
    halves = [sum(len(window["address"]) for window in each) // 50000 for each in windows]
    assert halves == [5, 1, 1, 1, 1, 1]
