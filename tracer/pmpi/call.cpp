#include "tracer/pmpi/call.h"

#include <array>
#include <memory>
#include <mutex>

#include "tracer/format/json_text.h"
#include "tracer/pmpi/handles.h"
#include "tracer/runtime/emulator.h"

namespace foretrace::pmpi {
namespace {

using runtime::Process;

[[gnu::noinline]] uint32_t define(Region& region, runtime::Part& part) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (region.id == Region::kUndefined) {
    region.id = part.define(runtime::Definition::kRegion,
                            concat(R"("region":)", json_string(region.name), R"(,"role":)",
                                   static_cast<int>(region.role)));
  }
  return region.id;
}

// Returns the median cost of reading the thread's CPU clock. The reading is a system call, and this
// much of its time would otherwise count as the program's work.
uint64_t cpu_clock_cost_ns() {
  static const uint64_t cost_ns = [] {
    std::array<uint64_t, 33> costs{};
    for (uint64_t& cost : costs) {
      const uint64_t before = runtime::thread_cpu_ns();
      cost = runtime::thread_cpu_ns() - before;
    }
    std::ranges::sort(costs);
    return costs[costs.size() / 2];
  }();
  return cost_ns;
}

}  // namespace

Call::Call(Region& region, const void* return_address, bool even_when_off) {
  Process* process = Process::started();
  if (runtime::inside || process == nullptr || !process->part().active()) return;
  uses_cpu_clock_ = process->uses_cpu_clock();
  runtime::inside = true;
  thread_ = &process->this_thread();
  if (!thread_->extension) {
    auto caller = std::make_unique<Caller>();
    if (process->is_timed()) caller->samples.start();
    thread_->extension = std::move(caller);
    if (!thread_->location) process->add_location(*thread_);
  }
  caller_ = static_cast<Caller*>(thread_->extension.get());
  entered_ns_ = caller_->clock.now();
  if (uses_cpu_clock_) {
    // The wall-clock gap caps the CPU time: a short gap between calls is seldom interrupted, and
    // the wall clock measures it far more exactly.
    const uint64_t cpu_ns = std::max(runtime::thread_cpu_ns(), caller_->left_cpu_ns);
    cpu_work_ns_ = std::min(cpu_ns - caller_->left_cpu_ns, entered_ns_ - caller_->left_ns);
  }
  skips_ = process->is_switched_off() && !even_when_off;

  CallSite& site = caller_->sites.find(*thread_, region.name, return_address);
  if (thread_->memory && !skips_) {
    thread_->memory->cut(site.name);
    if (thread_->location == 0) process->next_interval();
  }
  if (runtime::is_emulated) runtime::ask_emulator(kAskCut, skips_ ? nullptr : site.name.c_str());
  if (thread_->events == nullptr) return;
  if (thread_->events_taken.exchange(true, std::memory_order_acquire)) return;
  events_ = thread_->events;
  before_ = thread_->cores.end_work(entered_ns_);
  site_ = &site;
  path_ = skips_ ? site.string : site.path(return_address);
  if (process->is_switched_off()) caller_->samples.discard();
  caller_->samples.end_work(path_);
  polls_ = region.polls;
  region_ = region.id.load(std::memory_order_acquire);
  if (region_ == Region::kUndefined) region_ = define(region, process->part());
}

Call::~Call() {
  if (events_ != nullptr) {
    if (written_ > 0 || !(skips_ || polls_)) {
      leave();
      if (events_->commit(returned_ns_)) {
        // The trace omits the whole time of a buffer flush, so any wait for a core during the flush
        // is discarded here, or it would be subtracted twice.
        uint64_t flushed_ns = caller_->clock.exact();
        thread_->cores.end_call(flushed_ns);
      }
      // The recorder's overhead is not compensated when threads call MPI concurrently: a delayed
      // timestamp could put a request's start after its completion on another thread.
      if (site_->own_time.is_due() && !calls_overlap)
        site_->own_time.note(std::max(caller_->clock.exact(), read_ns_) - read_ns_);
    } else if (!skips_) {
      fold_poll();
    }
    if (uses_cpu_clock_) {
      caller_->left_cpu_ns = runtime::thread_cpu_ns() + cpu_clock_cost_ns();
      caller_->left_ns = caller_->clock.now();
    }
    thread_->events_taken.store(false, std::memory_order_release);
  }
  if (thread_ == nullptr) return;
  if (thread_->memory) thread_->memory->resume();
  if (runtime::is_emulated) runtime::ask_emulator(kAskResume);
  runtime::inside = false;
}

void Call::need_statuses(MPI_Status*& statuses, int count) {
  if (statuses != MPI_STATUSES_IGNORE || count <= 0) return;
  caller_->statuses.resize(static_cast<size_t>(count));
  statuses = caller_->statuses.data();
}

bool Call::continues_loop() {
  PollingLoop& loop = caller_->loop;
  if (!polls_ || loop.polls == 0) return false;
  const uint64_t work_ns =
      uses_cpu_clock_ ? cpu_work_ns_ : runtime::excess(entered_ns_ - loop.left_ns, before_.wait_ns);
  if (!loop.idled(entered_ns_, work_ns, before_)) return false;
  loop.gaps_ns += work_ns;
  loop.wait_ns += before_.wait_ns;
  return true;
}

void Call::enter() {
  PollingLoop& loop = caller_->loop;
  if (loop.polls > 0) {
    const bool waited = continues_loop();
    if (waited) {
      loop.left_ns = entered_ns_;
      cpu_work_ns_ = 0;
      before_ = {};
    }
    events_
        ->at(loop.left_ns, Attribute{attributes::kPolls, std::exchange(loop.polls, 0)},
             Attribute{attributes::kPollGaps, std::exchange(loop.gaps_ns, 0)},
             Attribute{attributes::kCoreWait, std::exchange(loop.wait_ns, 0)},
             Attribute{attributes::kSeveralSites, loop.has_several_sites ? 1U : 0U})
        .put<record::Leave>(loop.region);
  }
  const Attribute site{attributes::kCallSite, path_};
  const Attribute compute{attributes::kCompute, cpu_work_ns_};
  const Attribute wait{attributes::kCoreWait, before_.wait_ns};
  const Attribute others{attributes::kOtherThreads, before_.other_threads_ns};
  const Attribute asleep{attributes::kAsleep, before_.asleep_ns};
  if (before_.has_details()) {
    events_->at(entered_ns_, site, uses_cpu_clock_ ? compute : asleep, wait, others,
                Attribute{attributes::kSystem, before_.system_ns},
                Attribute{attributes::kFaults, before_.faults},
                Attribute{attributes::kPace, before_.pace_ns});
  } else if (uses_cpu_clock_ && before_) {
    events_->at(entered_ns_, site, compute, wait, others);
  } else if (uses_cpu_clock_) {
    events_->at(entered_ns_, site, compute);
  } else if (before_) {
    events_->at(entered_ns_, site, wait, asleep, others);
  } else {
    events_->at(entered_ns_, site);
  }
  events_->put<record::Enter>(region_);
}

// Adds an unsuccessful poll to the current polling loop, or starts a new loop. The loop's first
// poll writes the Enter record, and the call that ends the loop writes the Leave record.
void Call::fold_poll() {
  PollingLoop& loop = caller_->loop;
  if (!continues_loop()) {
    enter();
    events_->commit(entered_ns_);
    loop.region = region_;
    loop.site = site_->string;
    loop.has_several_sites = false;
  }
  ++loop.polls;
  loop.has_several_sites |= site_->string != loop.site;
  uint64_t left_ns = caller_->clock.exact();
  const uint64_t wait_ns = thread_->cores.end_call(left_ns);
  loop.wait_ns += wait_ns;
  loop.lost_core = wait_ns > 0;
  loop.left_ns = caller_->clock.at_least(left_ns);
}

}  // namespace foretrace::pmpi
