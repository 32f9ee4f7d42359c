#include "tracer/runtime/shelter.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cfenv>
#include <csignal>
#include <cstdint>
#include <utility>

#include "tracer/runtime/emulator.h"

// __clone is glibc's alias of clone. ThreadSanitizer would treat a call of clone as a fork, but
// ignores the alias.
extern "C" int plain_clone(int (*run)(void*), void* stack, int flags, void* argument,
                           ...) asm("__clone");

// Calls run(argument) on the stack that ends at `top`. It is written in assembly, because
// swapcontext would make AddressSanitizer print a warning.
extern "C" [[gnu::visibility("hidden")]] void call_on_stack(const void* argument,
                                                            void (*run)(const void*), void* top);
#ifdef __x86_64__
asm(R"(.pushsection .text
call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
.popsection)");
#elif defined(__aarch64__)
asm(R"(.pushsection .text
.balign 4
call_on_stack:
  stp x29, x30, [sp, -16]!
  mov x29, sp
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], 16
  ret
.popsection)");
#else
void call_on_stack(const void* argument, void (*run)(const void*), void* /*top*/) { run(argument); }
#endif

namespace foretrace::runtime {
namespace {

// A temporary stack for the recorder. It is borrowed from a pool, preferably from the current CPU's
// slots, whose stacks are likely to be in that CPU's cache.
class Stack {
 public:
  Stack() {
    if (base_ == nullptr) base_ = map_memory(kBytes);
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() {
    for (size_t nth = 0; nth < spares_.size(); ++nth) {
      void* empty = nullptr;
      if (spares_[(slot_ + nth) % spares_.size()].compare_exchange_strong(empty, base_)) return;
    }
    munmap(base_, kBytes);
  }

  // Returns the top of the stack, or null if no memory was left for it.
  [[nodiscard]] void* top() const {
    return base_ != nullptr ? static_cast<char*>(base_) + kBytes : nullptr;
  }

 private:
  static constexpr size_t kBytes = 256 << 10;
  static inline std::array<std::atomic<void*>, 1024> spares_{};

  void* take_spare() {
    for (size_t nth = 0; nth < spares_.size(); ++nth) {
      std::atomic<void*>& spare = spares_[(slot_ + nth) % spares_.size()];
      if (spare.load(std::memory_order_relaxed) == nullptr) continue;
      if (void* base = spare.exchange(nullptr)) return base;
    }
    return nullptr;
  }

  // Each CPU has eight slots of the pool, which fill one cache line.
  size_t slot_ = static_cast<size_t>(sched_getcpu()) * 8;
  void* base_ = take_spare();
};

// Sets the signal mask and returns the previous mask. It uses a raw system call, because
// pthread_sigmask cannot block the signal that cancels a thread.
uint64_t swap_signal_mask(uint64_t mask) {
  uint64_t earlier = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &earlier, sizeof mask);
  return earlier;
}

}  // namespace

void run_sheltered(const void* step, void (*run)(const void*)) {
  const int program_errno = errno;
  const uint64_t program_mask = swap_signal_mask(~uint64_t{0});
  const bool was_inside = std::exchange(inside, true);
  std::fenv_t program_fenv;
  std::feholdexcept(&program_fenv);
  int program_cancelling = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &program_cancelling);
  if (const Stack stack; stack.top() != nullptr) {
    call_on_stack(step, run, stack.top());
  } else {
    run(step);
  }
  std::fesetenv(&program_fenv);
  inside = was_inside;
  errno = program_errno;
  pthread_setcancelstate(program_cancelling, nullptr);
  // Signals are unblocked last, because the handler of a pending signal may never return.
  swap_signal_mask(program_mask);
}

int run_apart(const void* step, int (*run)(const void*)) {
  int result = EINTR;
  sheltered([&] {
    auto in_child = [&] {
      // Frees one descriptor in the child's copy of the table, in case the program has used them
      // all.
      syscall(SYS_close, STDIN_FILENO);
      return result = run(step);
    };
    const auto start = [](void* erased) { return (*static_cast<decltype(in_child)*>(erased))(); };
    // The child sends no SIGCHLD when it exits, so the program's own wait() does not see it.
    const Stack stack;
    // Valgrind would turn the clone into a fork of all its memory.
    const int child =
        is_emulated ? -1 : plain_clone(start, stack.top(), CLONE_VM | CLONE_VFORK, &in_child);
    int status = 0;
    if (child < 0) {
      // The child could not be created, so the step runs here and uses one of the program's
      // descriptors.
      result = run(step);
    } else if (syscall(SYS_wait4, child, &status, __WALL, nullptr) == child && WIFEXITED(status)) {
      // The result is taken from the exit status, because under Valgrind the child does not share
      // this process's memory.
      result = WEXITSTATUS(status);
    }
  });
  return result;
}

}  // namespace foretrace::runtime
