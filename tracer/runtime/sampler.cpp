#include "tracer/runtime/sampler.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstring>

#include "tracer/runtime/pace.h"
#include "tracer/runtime/shelter.h"
#include "tracer/runtime/signals.h"

namespace foretrace::runtime {
namespace {

// Linux checks CPU timers at its own tick, which is seldom faster.
constexpr long kSamplePeriodNs = 1'000'000;
// The program's own handlers may also ask for this stack.
constexpr size_t kSignalStackBytes = size_t{1} << 20;

[[gnu::tls_model("initial-exec")]] thread_local Sampler* own_sampler = nullptr;
// The kernel's number of each running timer, plus 1.
std::array<std::atomic<int>, 256> sample_timers{};

bool spares_system_calls() {
  utsname system{};
  return uname(&system) == 0 && std::strcmp(system.machine, "x86_64") == 0 &&
         strverscmp(system.release, "5.10") >= 0;
}

bool blocks_samples() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, kSampleSignal) != 0;
}

void stop_timer(std::atomic<int>& timer) {
  if (const int number = timer.exchange(0)) syscall(SYS_timer_delete, number - 1);
}

// The system calls are made directly, because libc's timer_create may allocate memory.
std::atomic<int>* start_timer() {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kSampleSignal;
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  int number = 0;
  if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &number) != 0) return nullptr;
  for (std::atomic<int>& timer : sample_timers) {
    if (int none = 0; !timer.compare_exchange_strong(none, number + 1)) continue;
    const itimerspec period{{0, kSamplePeriodNs}, {0, kSamplePeriodNs}};
    syscall(SYS_timer_settime, number, 0, &period, nullptr);
    return &timer;
  }
  syscall(SYS_timer_delete, number);
  return nullptr;
}

}  // namespace

std::unique_ptr<Sampler> Sampler::start() {
  if (!spares_system_calls() || blocks_samples() || !claim_sample_signal(on_tick)) return nullptr;
  auto sampler = std::make_unique<Sampler>();
  // A fiber's stack may have no room for a signal.
  if (stack_t stack{}; sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = {sampler->stack_ = map_memory(kSignalStackBytes), 0, kSignalStackBytes};
    if (stack.ss_sp == nullptr || sigaltstack(&stack, nullptr) != 0) return nullptr;
  }
  own_sampler = sampler.get();
  sampler->timer_ = start_timer();
  return sampler;
}

void Sampler::stop_all() {
  for (std::atomic<int>& timer : sample_timers) stop_timer(timer);
}

Sampler::~Sampler() {
  if (timer_ != nullptr) stop_timer(*timer_);
  own_sampler = nullptr;
  stack_t stack{};
  if (stack_ == nullptr || sigaltstack(nullptr, &stack) != 0 || stack.ss_sp != stack_) return;
  stack = {nullptr, SS_DISABLE, 0};
  if (sigaltstack(&stack, nullptr) == 0) munmap(stack_, kSignalStackBytes);
}

void Sampler::on_tick(int /*number*/, siginfo_t* details, [[maybe_unused]] void* context) {
  if (inside || own_sampler == nullptr || details->si_code != SI_TIMER) return;
  Pace::own().measure();
#ifdef __x86_64__
  own_sampler->add(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]);
#endif
}

void Sampler::add(uintptr_t address) {
  if (ticks_++ % stride_ != 0) return;
  size_t used = used_.load(std::memory_order_relaxed);
  if (used == addresses_.size()) {
    used /= 2;
    for (size_t nth = 0; nth < used; ++nth) addresses_[nth] = addresses_[2 * nth];
    stride_ *= 2;
  }
  addresses_[used] = address;
  used_.store(used + 1, std::memory_order_release);
}

}  // namespace foretrace::runtime
